// What the wrapper adds to a rebuild, as a share of the compiler's own time.

#include <benchmark/benchmark.h>

#include <chrono>

#include "support/files.hpp"
#include "support/process.hpp"

namespace whittle::bench {
namespace {

void warm_rebuild(benchmark::State& state, const char* source) {
  const ScratchFolder scratch;
  const std::string programs = std::string(WHITTLE_KERNELS) + "/../programs";
  const auto seconds_with = [&](const std::string& flag) {
    const auto start = std::chrono::steady_clock::now();
    const Finished run = run_program({"arm-none-eabi-gcc", flag, "-mcpu=arm946e-s", "-mthumb", "-Os", "-I",
                                      programs + "/runtime", "-c", programs + source, "-o", scratch / "a.o"});
    if (run.status != 0 || !run.errors.empty()) state.SkipWithError("the build failed");
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  setenv("WHITTLE_CACHE", (scratch / "cache").c_str(), 1);
  const std::string wrapper = "-B" + (program_folder() / "wrapper").string();
  state.counters["cold_seconds"] = seconds_with(wrapper);
  double plain = 0;
  double wrapped = 0;
  while (state.KeepRunning()) {
    plain += seconds_with("-w");
    wrapped += seconds_with(wrapper);
  }
  state.counters["added_share"] = (wrapped / plain) - 1;
  unsetenv("WHITTLE_CACHE");
}
BENCHMARK_CAPTURE(warm_rebuild, small_file, "/runtime/check.c")
    ->Iterations(50)
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(warm_rebuild, program, "/printing.c")->Iterations(50)->UseRealTime()->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace whittle::bench
