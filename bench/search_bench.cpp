// Exhausting the sets of other enumerators, for a function of two inputs that has no short form.

#include <benchmark/benchmark.h>
#include <hwy/targets.h>
#include <tbb/task_arena.h>

#include <cstdlib>

#include "isa/catalog.hpp"
#include "plain_enumerator.hpp"
#include "search/enumerate/search.hpp"
#include "timing.hpp"

namespace whittle::bench {
namespace {

template <typename Word>
Word goal(Word x, Word y) {
  return ((x * 0x9e3779b1) ^ ((y * 0x85ebca6b) >> 15)) * 0xc2b2ae35;
}

class NothingFits : public search::Judge {
 public:
  Ruling consider(const search::Candidate& /*candidate*/) override {
    throw std::logic_error("the goal has a short form");
  }
  unsigned cost_limit() const override { return 100; }
};

struct Set {
  isa::Target target;
  std::vector<std::string> mnemonics;
  std::vector<search::Word> constants;
  bool has_zero_register = false;
};

Set plain_set(unsigned word = 32) {
  const term::Bits all = term::ones(word);
  return {.target = isa::Catalog().target(word == 32 ? "rv32im" : "rv64im"),
          .mnemonics = {"add", "sub", "and", "or", "xor", "sll", "srl", "sra", "slt", "sltu", "addi", "andi", "ori",
                        "xori", "slli", "srli", "srai"},
          .constants = {all - 1, all, 0, 1, 2, 3, word - 2, word - 1},
          .has_zero_register = true};
}

/// The spec says which operands take which of the constants.
Set aha_set() {
  return {.target = isa::Catalog({WHITTLE_MACHINES "/aha.isa", WHITTLE_MACHINES "/aha.toml"}).target("aha"),
          .mnemonics = {},
          .constants = {~1U, ~0U, 0, 1, 2, 3, 30, 31, 0x8000'0000}};
}

/// All that a search does, from deriving the operations from the spec onwards.
void exhaust(const Set& set, size_t length, int threads) {
  const sim::Model model(set.target);
  const search::Vocabulary vocabulary(model, *set.target.isa, sim::Goal::Length, set.mnemonics);
  const unsigned bits = set.target.isa->word;
  const auto sample = [bits](std::vector<search::Word> in) {
    std::fill(in.begin() + 2, in.end(), 0);
    const search::Word result = bits == 32 ? goal<uint32_t>(in[0], in[1]) : goal(in[0], in[1]);
    return std::optional(search::Example{.inputs = in, .outputs = {result}});
  };
  const search::Problem::Value word{.kind = 0, .width = bits};
  search::Problem problem{.inputs = {word, word}, .outputs = {word}, .sample = sample};
  if (set.has_zero_register) problem.inputs.push_back({.kind = 0, .width = bits, .is_constant = true});
  const search::Options options{.max_length = length, .constants = set.constants, .is_bounded = true};
  NothingFits judge;
  const search::Summary summary =
      tbb::task_arena(threads).execute([&] { return search::search(problem, vocabulary, judge, options); });
  if (summary.exhausted.empty() || summary.exhausted[0].length != length)
    throw std::logic_error("the length was not exhausted");
}

/// The baseline is always the plain enumerator's length 5, which is extrapolated from its rate at length 4. `kernels`
/// is one of Highway's targets, or zero for the best that the processor has.
void against_plain_enumerator(benchmark::State& state, size_t length, int64_t kernels) {
  if (kernels != 0 && (hwy::SupportedTargets() & kernels) == 0)
    state.SkipWithError("the processor lacks these kernels");
  hwy::SetSupportedTargetsForTest(kernels);
  const Set set = plain_set();
  double ours = 0;
  double plain = 0;
  while (state.KeepRunning()) {
    uint32_t x = 0x12345679;
    benchmark::DoNotOptimize(x);
    Tally tally;
    plain += cpu_seconds([&] { tally = enumerate_plainly(4, x, ~x * x, goal(x, ~x * x)); });
    benchmark::DoNotOptimize(tally.matches);
    if (tally.candidates != plain_candidates(4)) throw std::logic_error("the candidates are miscounted");
    ours += cpu_seconds([&] { exhaust(set, length, 1); });
  }
  hwy::SetSupportedTargetsForTest(0);
  const auto runs = static_cast<double>(state.iterations());
  const double rate = static_cast<double>(plain_candidates(4)) * runs / plain;
  const double extrapolated = static_cast<double>(plain_candidates(5)) / rate;
  state.counters["whittle_cpu_s"] = ours / runs;
  state.counters["plain_candidates_per_s"] = rate;
  state.counters["plain_length_5_cpu_s_extrapolated"] = extrapolated;
  state.counters["times_faster"] = extrapolated * runs / ours;
}
BENCHMARK_CAPTURE(against_plain_enumerator, length_5, 5, 0)->Iterations(4)->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(against_plain_enumerator, length_6, 6, 0)->Iterations(2)->Unit(benchmark::kSecond);
#if HWY_ARCH_X86
BENCHMARK_CAPTURE(against_plain_enumerator, length_5_avx2, 5, HWY_AVX2)->Iterations(4)->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(against_plain_enumerator, length_6_avx2, 6, HWY_AVX2)->Iterations(2)->Unit(benchmark::kSecond);
#endif

/// The plain set on RV64 and on RV32, in turns. `kernels` is as above.
void length_5_at_64_bits(benchmark::State& state, int64_t kernels) {
  if (kernels != 0 && (hwy::SupportedTargets() & kernels) == 0)
    state.SkipWithError("the processor lacks these kernels");
  hwy::SetSupportedTargetsForTest(kernels);
  const Set narrow = plain_set(32);
  const Set wide = plain_set(64);
  double at_32 = 0;
  double at_64 = 0;
  while (state.KeepRunning()) {
    at_32 += cpu_seconds([&] { exhaust(narrow, 5, 1); });
    at_64 += cpu_seconds([&] { exhaust(wide, 5, 1); });
  }
  hwy::SetSupportedTargetsForTest(0);
  state.counters["rv64_cpu_s"] = at_64 / static_cast<double>(state.iterations());
  state.counters["times_rv32"] = at_64 / at_32;
}
BENCHMARK_CAPTURE(length_5_at_64_bits, best, 0)->Iterations(8)->Unit(benchmark::kSecond);
#if HWY_ARCH_X86
BENCHMARK_CAPTURE(length_5_at_64_bits, avx2, HWY_AVX2)->Iterations(8)->Unit(benchmark::kSecond);
#endif

/// Aha! is no part of this tree. Build it with NARGS=2 and the same goal, time `aha 4`, and give its CPU seconds in
/// AHA_LENGTH_4_SECONDS; without that there is no ratio.
void length_5_against_aha(benchmark::State& state) {
  // By its own counters, lengths 2 to 4 have 1.4e4, 2.0e6 and 6.6e8 candidates. From length 4 to 5 it gains a step
  // with more choices than the 346 of the one before; taking just that many errs in its favour.
  constexpr double kGrowth = 346;
  const Set set = aha_set();
  double ours = 0;
  while (state.KeepRunning()) ours += cpu_seconds([&] { exhaust(set, 5, 1); });
  ours /= static_cast<double>(state.iterations());
  state.counters["whittle_cpu_s"] = ours;
  if (const char* seconds = std::getenv("AHA_LENGTH_4_SECONDS")) {
    state.counters["aha_cpu_s_extrapolated"] = kGrowth * std::stod(seconds);
    state.counters["times_faster"] = kGrowth * std::stod(seconds) / ours;
  }
}
BENCHMARK(length_5_against_aha)->Iterations(2)->Unit(benchmark::kSecond);

void two_threads_against_one(benchmark::State& state) {
  const Set set = plain_set();
  const auto length = static_cast<size_t>(state.range(0));
  std::array<double, 2> seconds{};
  while (state.KeepRunning()) {
    for (const int threads : {1, 2}) seconds[threads - 1] += wall_seconds([&] { exhaust(set, length, threads); });
  }
  state.counters["one_thread_s"] = seconds[0] / static_cast<double>(state.iterations());
  state.counters["two_threads_s"] = seconds[1] / static_cast<double>(state.iterations());
  state.counters["times_faster"] = seconds[0] / seconds[1];
}

BENCHMARK(two_threads_against_one)->ArgName("length")->Arg(6)->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace whittle::bench
