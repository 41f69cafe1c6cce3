// whittle disasm

#include <tbb/parallel_for.h>

#include <ostream>

#include "cli/job.hpp"
#include "report/disassembly.hpp"

namespace whittle::cli {

ExitStatus disassemble(const Arguments& arguments, const Console& console) {
  const code::elf::File file = code::elf::read_file(arguments.inputs[0]);
  const isa::Target target = target_of(arguments, {&file});
  std::vector<std::string> listings(file.objects.size());
  tbb::parallel_for(size_t{0}, listings.size(),
                    [&](size_t i) { listings[i] = report::disassembly(file.objects[i], target); });
  for (const std::string& listing : listings) console.out << (&listing == listings.data() ? "" : "\n") << listing;
  return kDone;
}

}  // namespace whittle::cli
