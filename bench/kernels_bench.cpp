// Each kernel of bench/kernels as a batch job treats it. The time is that of the whole job for one kernel, and the
// counters are measured cycles for each call, and bytes, of the compiler's code and of whittle's.

#include <benchmark/benchmark.h>

#include <iostream>

#include "batch/benchmark_file.hpp"
#include "batch/work.hpp"
#include "support/files.hpp"

namespace whittle::bench {
namespace {

constexpr int64_t kKernelEffort = 100;

void run_kernel(benchmark::State& state, const batch::Unit& unit) {
  store::Result result;
  while (state.KeepRunning()) result = batch::work_on(unit, "", WHITTLE_KERNELS, [](const store::Result&) {});
  const store::Function function = result.functions.empty() ? store::Function() : result.functions[0];
  const store::Code& before = function.original;
  const store::Code& after = function.is_changed() ? function.best : before;
  if (before.measured.calls == 0 || before.measured.results != after.measured.results) {
    state.SkipWithError(("no equal results: " + result.message + after.measured.trouble).c_str());
    return;
  }
  state.counters["cc_cycles"] = before.measured.cycles;
  state.counters["cc_bytes"] = before.bytes;
  state.counters["cycles"] = after.measured.cycles;
  state.counters["bytes"] = after.bytes;
}

/// The environment's WHITTLE_BENCH_TARGET may name another target.
int register_kernels() noexcept try {
  const char* const chosen = std::getenv("WHITTLE_BENCH_TARGET");
  const std::string target = chosen == nullptr ? "rv32imac" : chosen;
  batch::Mistakes mistakes;
  for (const std::filesystem::path& file : matching_files(WHITTLE_KERNELS, "*.c")) {
    for (const auto& [name, declared] : batch::benchmarks_beside(WHITTLE_KERNELS, file, mistakes)) {
      const batch::Unit unit{.name = {.goal = "speed"},
                             .path = WHITTLE_KERNELS / file,
                             .target = target,
                             .options = {.effort = kKernelEffort, .max_bytes = int64_t{2} << 30, .functions = {name}},
                             .benchmarks = {declared.benchmark}};
      benchmark::RegisterBenchmark(fmt::format("kernel/{}/{}", target, name).c_str(), run_kernel, unit)
          ->Iterations(1)
          ->UseRealTime()
          ->Unit(benchmark::kMillisecond);
    }
  }
  mistakes.raise();
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  std::exit(EXIT_FAILURE);
}

[[maybe_unused]] const int kKernelsRegistered = register_kernels();

}  // namespace
}  // namespace whittle::bench
