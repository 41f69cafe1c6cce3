// whittle disasm

#include <tbb/enumerable_thread_specific.h>
#include <tbb/parallel_pipeline.h>

#include <ostream>

#include "cli/job.hpp"
#include "report/disassembly.hpp"

namespace whittle::cli {

ExitStatus disassemble(const Arguments& arguments, const Console& console) {
  const elf::File file = elf::read_file(arguments.inputs[0]);
  const isa::Target target = target_of(arguments, {&file});

  tbb::enumerable_thread_specific<report::Disassembler> disassemblers{report::Disassembler(target)};

  size_t next = 0;
  const auto take = [&](tbb::flow_control& control) {
    if (next == file.objects.size()) control.stop();
    return next++;
  };
  const auto list = [&](size_t member) { return disassemblers.local().listing(file.objects[member]); };
  std::string_view separator;
  const auto write = [&](const std::string& listing) { console.out << std::exchange(separator, "\n") << listing; };
  constexpr size_t kAhead = 64;
  tbb::parallel_pipeline(kAhead, tbb::make_filter<void, size_t>(tbb::filter_mode::serial_in_order, take) &
                                     tbb::make_filter<size_t, std::string>(tbb::filter_mode::parallel, list) &
                                     tbb::make_filter<std::string, void>(tbb::filter_mode::serial_in_order, write));
  leave_to_exit(target);
  return kDone;
}

}  // namespace whittle::cli
