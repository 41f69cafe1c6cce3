// Code for functions of random constants, found from nothing, against the compiler's at -O2.

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "support/files.hpp"
#include "support/process.hpp"
#include "term/random.hpp"

namespace whittle::bench {
namespace {

constexpr int kSamples = 24;

/// Constants of every magnitude, each in one of `expressions` by turns.
std::string source_of(const std::vector<std::string>& expressions) {
  term::Random random(1);
  std::string source;
  for (size_t i = 0; i < kSamples; ++i) {
    const uint64_t constant = (random.next() >> (33 + random.below(26))) + 3;
    source += fmt::format("unsigned f{}(unsigned x) {{ return {}; }}\n", i,
                          fmt::format(fmt::runtime(expressions[i % expressions.size()]), constant));
  }
  return source;
}

/// Sums include the return. A function for which nothing is found counts as the compiler's, and as `missed`.
void constants_against_compiler(benchmark::State& state, const std::string& target) {
  const std::vector<std::pair<std::string, std::vector<std::string>>> families{
      {"apply", {"{}", "x + {}", "x & ~{}", "x ^ {}"}},
      {"multiply", {"x * {}"}},
      {"divide", {"x / {}", "(int)x / {}", "x % {}"}}};
  const auto& [family, expressions] = families.at(static_cast<size_t>(state.range(0)));
  state.SetLabel(family);
  const ScratchFolder folder;
  const std::string path = folder.write("constants.c", source_of(expressions));
  while (state.KeepRunning()) {
    const Finished run =
        run_program({program_folder() / "whittle", "search", path, "-t", target, "--effort", "20", "--json", "-"});
    const nlohmann::json report = nlohmann::json::parse(run.output);
    for (const nlohmann::json& function : report["files"][0]["functions"]) {
      const nlohmann::json& theirs = function["original"];
      const nlohmann::json& ours = function["best"].is_null() ? theirs : function["best"];
      state.counters["missed"].value += function["best"].is_null() ? 1 : 0;
      for (const std::string measure : {"cycles", "instructions"}) {
        state.counters["cc_" + measure].value += theirs[measure].get<double>();
        state.counters[measure].value += ours[measure].get<double>();
      }
    }
  }
}

void for_each_family(benchmark::internal::Benchmark* benchmark) {
  benchmark->DenseRange(0, 2)->Iterations(1)->UseRealTime()->Unit(benchmark::kSecond);
}
BENCHMARK_CAPTURE(constants_against_compiler, rv32im, "rv32im")->Apply(for_each_family);
BENCHMARK_CAPTURE(constants_against_compiler, rv32imb, "rv32imb")->Apply(for_each_family);
BENCHMARK_CAPTURE(constants_against_compiler, pic32, "pic32")->Apply(for_each_family);
BENCHMARK_CAPTURE(constants_against_compiler, arm7, "arm7")->Apply(for_each_family);

}  // namespace
}  // namespace whittle::bench
