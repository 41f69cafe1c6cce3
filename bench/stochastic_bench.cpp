// What the stochastic search adds to `opt` under one budget, on GCC's code for seeded random expressions.

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include "isa/catalog.hpp"
#include "opt/optimize.hpp"
#include "support/files.hpp"
#include "term/random.hpp"
#include "toolchain/compiler.hpp"

namespace whittle::bench {
namespace {

constexpr size_t kExpressions = 16;

std::string expression(term::Random& random, size_t operators) {
  using Words = std::vector<std::string>;
  if (operators == 0) return random.pick(Words{"x", "y", "z"});
  const size_t shape = random.below(16);
  const size_t split = shape < 8 || shape > 13 ? random.below(operators) : operators - 1;
  const std::string left = expression(random, split);
  if (shape < 8) {
    const std::string op = random.pick(Words{"+", "-", "&", "|", "^", "+", "-", "&", "|", "^", "*"});
    return fmt::format("({} {} {})", left, op, expression(random, operators - 1 - split));
  }
  if (shape < 13) {
    const std::string op = random.pick(Words{"<<", ">>", ">>", "+", "&", "^"});
    return fmt::format("({} {} {}u)", left, op, 1 + random.below(op.size() == 2 ? 24 : 255));
  }
  if (shape == 13) return fmt::format("({}{})", random.pick(Words{"~", "-"}), left);
  const std::string right = expression(random, operators - 1 - split);
  if (shape == 14) return fmt::format("(unsigned)({} < {})", left, right);
  return fmt::format("({} ? {} : {})", random.pick(Words{"x < y", "y == z", "(int)z < 0"}), left, right);
}

std::string corpus() {
  term::Random random(0);
  std::string text;
  for (size_t i = 0; i < kExpressions; ++i)
    text += fmt::format("unsigned f{}(unsigned x, unsigned y, unsigned z) {{ return {}; }}\n", i,
                        expression(random, 8 + (i * 3 / 4)));
  return text;
}

void stochastic_search(benchmark::State& state, const std::string& name, const std::string& level) {
  const isa::Target target = isa::Catalog().target(name);
  const ScratchFolder scratch;
  const std::string assembly =
      toolchain::Compiler(target, {.compiler = {}, .flags = {level}}).assembly(scratch.write("corpus.c", corpus()));
  ipa::Knowledge knowledge;
  knowledge.live_out = isa::RegSet().set(target.abi.results[0]);
  const auto module = assembly::read_module(target, "corpus.s", assembly);
  const auto instructions = [&](bool is_stochastic, const std::string& counter) {
    opt::Settings settings;
    settings.goal = sim::Goal::Length;
    settings.is_stochastic = is_stochastic;
    settings.search.work = 1'000'000'000;
    double before = 0;
    double after = 0;
    for (const opt::FunctionResult& result : opt::optimize(*module, knowledge, settings).functions) {
      if (!result.original) throw std::logic_error(result.reason);
      before += result.original->cost.by(settings.goal);
      after += (result.finalists.empty() ? *result.original : result.finalists[0]).cost.by(settings.goal);
    }
    state.counters["compiler"] = before;
    state.counters[counter] = after;
  };
  while (state.KeepRunning()) {
    instructions(false, "enumerative");
    instructions(true, "stochastic");
  }
}
BENCHMARK_CAPTURE(stochastic_search, rv32im_O2, "rv32im", "-O2")->Iterations(1)->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(stochastic_search, rv32im_O0, "rv32im", "-O0")->Iterations(1)->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(stochastic_search, pic32_O2, "pic32", "-O2")->Iterations(1)->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(stochastic_search, arm9_O2, "arm9", "-O2")->Iterations(1)->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(stochastic_search, arm9_thumb_O2, "arm9-thumb", "-O2")->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace whittle::bench
