// The main job as a user runs it: a whole process, with the compiler and the solver.

#include <benchmark/benchmark.h>

#include "support/files.hpp"
#include "support/process.hpp"

namespace whittle::bench {
namespace {

void opt_mul42_on_pic32(benchmark::State& state) {
  while (state.KeepRunning()) {
    const Finished run =
        run_program({program_folder() / "whittle", "opt", std::string(WHITTLE_KERNELS) + "/mul42.c", "-t", "pic32"});
    if (run.output.find("6 -> 4 modelled cycles") == std::string::npos)
      state.SkipWithError("the better code was not found");
  }
}
BENCHMARK(opt_mul42_on_pic32)->Iterations(5)->UseRealTime()->Unit(benchmark::kSecond);

}  // namespace
}  // namespace whittle::bench
