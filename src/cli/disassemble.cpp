// whittle disasm

#include <tbb/parallel_for.h>

#include <ostream>

#include "cli/job.hpp"
#include "code/elf/machine.hpp"
#include "report/disassembly.hpp"

namespace whittle::cli {

ExitStatus disassemble(const Arguments& arguments, const Console& console) {
  const code::elf::File file = code::elf::read_file(arguments.inputs[0]);
  const isa::Catalog catalog(arguments.specs);
  const isa::Target target = catalog.target(arguments.target.empty() ? choose_target(file, catalog) : arguments.target);
  check_target(file, target, catalog);
  std::vector<std::string> listings(file.objects.size());
  tbb::parallel_for(size_t{0}, listings.size(),
                    [&](size_t i) { listings[i] = report::disassembly(file.objects[i], target); });
  for (const std::string& listing : listings) console.out << (&listing == listings.data() ? "" : "\n") << listing;
  return kDone;
}

}  // namespace whittle::cli
