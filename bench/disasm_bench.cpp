// `whittle disasm` against objdump on Debian's C libraries: whole processes, in turn, with their output read.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "support/files.hpp"
#include "support/process.hpp"

namespace whittle::bench {
namespace {

void disasm(benchmark::State& state, const std::string& objdump, const std::string& library) {
  const std::string whittle = program_folder() / "whittle";
  const std::array<Command, 3> commands{Command{objdump, "-dr", library},
                                        Command{whittle, "disasm", library, "-j", "1"},
                                        Command{whittle, "disasm", library}};
  std::array<std::vector<double>, 3> seconds;
  while (state.KeepRunning()) {
    for (size_t i = 0; i < commands.size(); ++i) {
      const auto start = std::chrono::steady_clock::now();
      if (run_program(commands[i]).status != 0) state.SkipWithError("a disassembler failed");
      seconds[i].push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    state.SetIterationTime(seconds[2].back());
  }
  const auto least = [&](size_t i) { return std::ranges::min(seconds[i]); };
  state.counters["objdump_ms"] = 1000 * least(0);
  state.counters["speedup_one_thread"] = least(0) / least(1);
  state.counters["speedup"] = least(0) / least(2);
}

void configure(benchmark::internal::Benchmark* added) {
  added->Iterations(9)->UseManualTime()->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(disasm, rv32gc, "riscv64-unknown-elf-objdump",
                  "/usr/lib/picolibc/riscv64-unknown-elf/lib/rv32imafdc/ilp32d/libc.a")
    ->Apply(configure);
BENCHMARK_CAPTURE(disasm, arm7, "arm-none-eabi-objdump", "/usr/lib/arm-none-eabi/newlib/libc.a")->Apply(configure);
BENCHMARK_CAPTURE(disasm, arm7_thumb, "arm-none-eabi-objdump", "/usr/lib/arm-none-eabi/newlib/thumb/nofp/libc.a")
    ->Apply(configure);
BENCHMARK_CAPTURE(disasm, esp8266, "xtensa-lx106-elf-objdump", "/usr/lib/xtensa-lx106-elf/lib/libc.a")
    ->Apply(configure);
BENCHMARK_CAPTURE(disasm, pic32, "mipsel-linux-gnu-objdump", "/usr/mipsel-linux-gnu/lib/libc.a")->Apply(configure);

}  // namespace
}  // namespace whittle::bench
