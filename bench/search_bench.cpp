// Exhausting the plain RV32 set, for a function of two inputs that has no short form.

#include <benchmark/benchmark.h>
#include <tbb/task_arena.h>

#include <chrono>
#include <ctime>

#include "isa/catalog.hpp"
#include "plain_enumerator.hpp"
#include "search/search.hpp"

namespace whittle::bench {
namespace {

uint32_t goal(uint32_t x, uint32_t y) { return ((x * 0x9e3779b1) ^ ((y * 0x85ebca6b) >> 15)) * 0xc2b2ae35; }

class NothingFits : public search::Judge {
 public:
  Ruling consider(const search::Candidate& /*candidate*/) override {
    throw std::logic_error("the goal has a short form");
  }
  unsigned cost_limit() const override { return 100; }
};

/// All that a search does, from deriving the operations from the spec onwards.
void exhaust(const isa::Target& target, size_t length, int threads) {
  const sim::Model model(target);
  const search::Vocabulary vocabulary(model, *target.isa, sim::Goal::Length,
                                      {"add", "sub", "and", "or", "xor", "sll", "srl", "sra", "slt", "sltu", "addi",
                                       "andi", "ori", "xori", "slli", "srli", "srai"});
  const search::Problem::Value word{.kind = 0, .width = 32};
  const search::Problem problem{
      .inputs = {word, word, {.kind = 0, .width = 32, .is_constant = true}},
      .outputs = {word},
      .sample = [](const std::vector<search::Word>& in) {
        return std::optional(search::Example{.inputs = {in[0], in[1], 0}, .outputs = {goal(in[0], in[1])}});
      }};
  const search::Options options{
      .max_length = length, .constants = std::vector<search::Word>{~1U, ~0U, 0, 1, 2, 3, 30, 31}, .is_bounded = true};
  NothingFits judge;
  const search::Summary summary =
      tbb::task_arena(threads).execute([&] { return search::search(problem, vocabulary, judge, options); });
  if (summary.exhausted.empty() || summary.exhausted[0].length != length)
    throw std::logic_error("the length was not exhausted");
}

template <typename Action>
double cpu_seconds(Action action) {
  const std::clock_t start = std::clock();
  action();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

template <typename Action>
double wall_seconds(Action action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void length_4_against_plain_enumerator(benchmark::State& state) {
  const isa::Target target = isa::Catalog().target("rv32im");
  double ours = 0;
  double plain = 0;
  Tally tally;
  while (state.KeepRunning()) {
    uint32_t x = 0x12345679;
    benchmark::DoNotOptimize(x);
    plain += cpu_seconds([&] { tally = enumerate_plainly(4, x, ~x * x, goal(x, ~x * x)); });
    benchmark::DoNotOptimize(tally.matches);
    ours += cpu_seconds([&] { exhaust(target, 4, 1); });
  }
  const auto runs = static_cast<double>(state.iterations());
  state.counters["whittle_cpu_s"] = ours / runs;
  state.counters["plain_cpu_s"] = plain / runs;
  state.counters["plain_candidates_per_s"] = static_cast<double>(tally.candidates) * runs / plain;
  state.counters["times_faster"] = plain / ours;
}
BENCHMARK(length_4_against_plain_enumerator)->Iterations(3)->Unit(benchmark::kSecond);

void two_threads_against_one(benchmark::State& state) {
  const isa::Target target = isa::Catalog().target("rv32im");
  const auto length = static_cast<size_t>(state.range(0));
  std::array<double, 2> seconds{};
  while (state.KeepRunning()) {
    for (const int threads : {1, 2}) seconds[threads - 1] += wall_seconds([&] { exhaust(target, length, threads); });
  }
  state.counters["one_thread_s"] = seconds[0] / static_cast<double>(state.iterations());
  state.counters["two_threads_s"] = seconds[1] / static_cast<double>(state.iterations());
  state.counters["times_faster"] = seconds[0] / seconds[1];
}
BENCHMARK(two_threads_against_one)->ArgName("length")->Arg(4)->Iterations(20)->Unit(benchmark::kSecond);
BENCHMARK(two_threads_against_one)->ArgName("length")->Arg(5)->Iterations(2)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace whittle::bench
