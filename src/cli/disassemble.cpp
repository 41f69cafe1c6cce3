// whittle disasm

#include <tbb/enumerable_thread_specific.h>
#include <tbb/parallel_for.h>

#include <ostream>

#include "cli/job.hpp"
#include "report/disassembly.hpp"

namespace whittle::cli {

ExitStatus disassemble(const Arguments& arguments, const Console& console) {
  const code::elf::File file = code::elf::read_file(arguments.inputs[0]);
  const isa::Target target = target_of(arguments, {&file});
  std::vector<std::string> listings(file.objects.size());
  tbb::enumerable_thread_specific<report::Disassembler> disassemblers{report::Disassembler(target)};
  tbb::parallel_for(size_t{0}, listings.size(),
                    [&](size_t i) { listings[i] = disassemblers.local().listing(file.objects[i]); });
  for (const std::string& listing : listings) console.out << (&listing == listings.data() ? "" : "\n") << listing;
  // Taking thousands of forms apart would be a good part of the run, so that is left to the end of the process.
  static auto* const kept = new std::shared_ptr<isa::States>;
  *kept = target.states;
  return kDone;
}

}  // namespace whittle::cli
