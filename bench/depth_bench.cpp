// How far `whittle search` gets, as a whole process on one thread.

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "support/files.hpp"
#include "support/process.hpp"
#include "timing.hpp"

namespace whittle::bench {
namespace {

/// What the JSON report says of each function.
nlohmann::json searched(const Command& words) {
  Command command{program_folder() / "whittle", "search", "--goal", "length", "-j", "1", "--json", "-"};
  command.insert(command.end(), words.begin(), words.end());
  const Finished run = run_program(command);
  if (run.status != 0) throw std::runtime_error(run.errors);
  return nlohmann::json::parse(run.output).at("files").at(0).at("functions");
}

/// The length to which all instructions, with every small immediate, are exhausted for a function of two inputs.
void widest_space(benchmark::State& state, const char* target) {
  while (state.KeepRunning()) {
    const nlohmann::json functions =
        searched({"-t", target, "--time", "40", "-e", "((x * 0x9e3779b1) ^ (y * 0x85ebca6b) >> 15) * 0xc2b2ae35"});
    for (const nlohmann::json& space : functions.at(0).at("search").at("exhausted")) {
      if (space.at("all_small_immediates")) state.counters["length"] = space.at("length").get<double>();
    }
  }
}
BENCHMARK_CAPTURE(widest_space, rv32im, "rv32im")->Iterations(1)->UseRealTime()->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(widest_space, pic32, "pic32")->Iterations(1)->UseRealTime()->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(widest_space, arm9, "arm9")->Iterations(1)->UseRealTime()->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(widest_space, cortex_m4, "cortex-m4")->Iterations(1)->UseRealTime()->Unit(benchmark::kSecond);

/// Finds and proves the problems of Hacker's Delight from one number to another. The counts include the returns.
void delight(benchmark::State& state) {
  const ScratchFolder scratch;
  const double compiling = children_cpu_seconds([&] {
    run_program({"riscv64-unknown-elf-gcc", "-march=rv32im", "-mabi=ilp32", "-O3", "-S",
                 std::string(WHITTLE_KERNELS) + "/../puzzles/delight.c", "-o", scratch / "delight.s"});
  });
  Command words{scratch / "delight.s", "-t", "rv32im", "--live-out", "a0", "--time", "20"};
  for (auto number = state.range(0); number <= state.range(1); ++number)
    words.insert(words.end(), {"-f", fmt::format("p{:02}", number)});
  nlohmann::json functions;
  while (state.KeepRunning()) state.counters["cpu_s"] = children_cpu_seconds([&] { functions = searched(words); });
  state.counters["cc_cpu_s"] = compiling;
  for (const nlohmann::json& function : functions) {
    if (function.at("best").is_null()) continue;
    state.counters["found"] += 1;
    state.counters["instructions"] += function.at("best").at("instructions").get<double>();
    state.counters["cc_instructions"] += function.at("original").at("instructions").get<double>();
  }
}
BENCHMARK(delight)
    ->Args({1, 18})
    ->Args({19, 19})
    ->Args({20, 20})
    ->Args({21, 21})
    ->Args({22, 22})
    ->Args({23, 23})
    ->Args({24, 24})
    ->Iterations(1)
    ->UseRealTime()
    ->Unit(benchmark::kSecond);

}  // namespace
}  // namespace whittle::bench
