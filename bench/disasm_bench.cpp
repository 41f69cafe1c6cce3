// `whittle disasm` against objdump on Debian's C libraries: whole processes, in turn, with their output read.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>

#include "support/files.hpp"
#include "support/process.hpp"
#include "timing.hpp"

namespace whittle::bench {
namespace {

/// The least that a command has taken, in seconds.
struct Best {
  double wall = HUGE_VAL;
  double cpu = HUGE_VAL;
};

double measure(benchmark::State& state, const Command& command, Best& best) {
  double wall = 0;
  const double cpu = children_cpu_seconds([&] {
    wall = wall_seconds([&] {
      if (run_program(command).status != 0) state.SkipWithError("a disassembler failed");
    });
  });
  best = {.wall = std::min(best.wall, wall), .cpu = std::min(best.cpu, cpu)};
  return wall;
}

void disasm(benchmark::State& state, const std::string& objdump, const std::string& library) {
  const std::string whittle = program_folder() / "whittle";
  Best theirs;
  Best alone;
  Best ours;
  while (state.KeepRunning()) {
    measure(state, {objdump, "-dr", library}, theirs);
    measure(state, {whittle, "disasm", library, "-j", "1"}, alone);
    state.SetIterationTime(measure(state, {whittle, "disasm", library}, ours));
  }
  state.counters["objdump_cpu_ms"] = 1000 * theirs.cpu;
  state.counters["cpu_speedup"] = theirs.cpu / alone.cpu;
  state.counters["wall_speedup"] = theirs.wall / ours.wall;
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
