#include "search/search.hpp"

#include <tbb/task_arena.h>

#include "common/test.hpp"
#include "lanes/batch.hpp"
#include "search/examples.hpp"
#include "term/random.hpp"

namespace whittle::test {
namespace {

using search::Candidate;
using search::Example;
using search::Problem;

/// Judges by a large set of examples, and remembers the shortest candidate that passes them.
class ExampleJudge : public search::Judge {
 public:
  explicit ExampleJudge(const Problem& problem) : problem_(problem) {
    term::Random random(10);
    for (int i = 0; i < 600; ++i) {
      std::vector<search::Word> inputs;
      inputs.reserve(problem.inputs.size());
      for (const Problem::Value& input : problem.inputs)
        inputs.push_back(static_cast<search::Word>(random.edgy(input.width)));
      if (const auto example = problem.sample(inputs)) examples.push_back(*example);
    }
    std::ranges::copy(search::make_examples(problem), std::back_inserter(examples));
  }

  Ruling consider(const Candidate& candidate) override {
    ++considered;
    for (const Example& example : examples) {
      if (!search::passes(problem_, candidate, example))
        return {.kind = Ruling::Kind::Wrong, .counterexample = example};
    }
    shortest = std::min(shortest, static_cast<unsigned>(candidate.steps.size()));
    return {.kind = Ruling::Kind::Right};
  }

  unsigned cost_limit() const override { return std::max(shortest, 1U) - 1; }

  std::vector<Example> examples;
  unsigned shortest = 100;
  int considered = 0;

 private:
  const Problem& problem_;
};

/// What is wanted of a planted program.
enum class Crop : uint8_t { Word, TwoWords, SomeBits, Flags, WordAndFlags, Truth };

/// A small space, and random programs from it as goals.
class Garden {
 public:
  Garden(const isa::Target& target, const std::vector<std::string>& mnemonics, std::vector<search::Word> constants)
      : target_(target),
        model_(target),
        vocabulary_(model_, *target.isa, sim::Goal::Length, mnemonics),
        space_(search::make_space(vocabulary_, {.constants = constants})),
        kind_(target.isa->registers[target.abi.link].file) {
    options_.constants = std::move(constants);
    options_.is_bounded = true;
  }

  /// The function that a random program of `length` steps computes.
  Problem plant(term::Random& random, size_t length, Crop crop) const {
    const Problem::Value word{.kind = kind_, .width = target_.isa->word};
    const bool wants_flags = crop == Crop::Flags || crop == Crop::WordAndFlags;
    Problem problem{.inputs = {word, word}};
    if (crop == Crop::Truth) problem.takes_test = [](const search::Operation&) { return true; };
    Candidate program;
    std::vector<Problem::Value> values = problem.inputs;
    const auto pick = [&](search::Kind kind, size_t skip) {
      // Recent values are preferred, so that most steps count.
      for (size_t value = values.size(); value-- > 0;) {
        if (values[value].kind == kind && skip-- == 0) return value;
      }
      return SIZE_MAX;
    };
    while (program.steps.size() < length) {
      const bool is_last = program.steps.size() + 1 == length;
      const search::Family& family = random.pick(is_last && crop == Crop::Truth ? space_.tests : space_.families);
      const search::Operation& operation = *family.operation;
      // A predicate needs flags to read.
      const bool sets_flags = (is_last && wants_flags) ||
                              (crop == Crop::Truth && program.steps.size() + 2 == length && target_.isa->flags.any());
      if (sets_flags && operation.outputs.back().kind != search::kFlags) continue;
      Candidate::Step step{.variant = random.pick(family.variants), .inputs = {}};
      for (const auto& input : operation.inputs)
        step.inputs.push_back(pick(input.kind, step.inputs.empty() ? random.below(3) / 2 : random.below(4)));
      if (std::ranges::find(step.inputs, SIZE_MAX) != step.inputs.end()) continue;
      for (const auto& output : operation.outputs)
        values.push_back({.kind = output.kind, .width = output.term.width()});
      program.steps.push_back(std::move(step));
    }
    if (crop != Crop::Flags && crop != Crop::Truth) program.results.push_back(pick(kind_, 0));
    if (crop == Crop::TwoWords) program.results.push_back(pick(kind_, 1));
    if (wants_flags || crop == Crop::Truth) program.results.push_back(values.size() - 1);
    for (const size_t result : program.results) problem.outputs.push_back(values[result]);
    if (crop == Crop::SomeBits || wants_flags) {
      Problem::Value& last = problem.outputs.back();
      last.demanded = static_cast<search::Word>((random.edgy(last.width) & term::ones(last.width)) |
                                                (1U << random.below(last.width)));
    }
    problem.sample = [program, outputs = problem.outputs](const std::vector<search::Word>& inputs) {
      Example example{.inputs = inputs, .outputs = search::outputs_of(program, inputs)};
      for (size_t i = 0; i < outputs.size(); ++i) example.outputs[i] &= outputs[i].demanded;
      return std::optional(example);
    };
    return problem;
  }

  search::Summary search(const Problem& problem, ExampleJudge& judge, size_t length, uint64_t work = UINT64_MAX) {
    options_.max_length = length;
    options_.work = work;
    return search::search(problem, vocabulary_, judge, options_);
  }

  /// The optimum by a plain enumerator, which tries every sequence.
  unsigned plain_optimum(const Problem& problem) {
    ExampleJudge judge(problem);
    const search::Bank bank(search::make_examples(problem));
    values_ = {{kind_, *bank.input(0)}, {kind_, *bank.input(1)}};
    values_.reserve(64);
    for (size_t length = 0; judge.shortest > length; ++length) {
      extend(length, bank, judge);
      if (judge.shortest == length) break;
    }
    return judge.shortest;
  }

 private:
  void extend(size_t left, const search::Bank& bank, ExampleJudge& judge) {
    if (left == 0) {
      choose_results(bank, judge);
      return;
    }
    for (const search::Family& family : space_.families) {
      for (size_t i = 0; i < family.variants.size(); ++i) {
        trial_.steps.push_back({.variant = family.variants[i], .inputs = {}});
        choose_inputs(family, i, left, bank, judge);
        trial_.steps.pop_back();
      }
    }
  }

  void choose_inputs(const search::Family& family, size_t variant, size_t left, const search::Bank& bank,
                     ExampleJudge& judge) {
    const search::Operation& operation = *family.operation;
    const size_t count = values_.size();
    if (const size_t chosen = trial_.steps.back().inputs.size(); chosen < operation.inputs.size()) {
      for (size_t value = 0; value < count && judge.shortest > trial_.steps.size() + left - 1; ++value) {
        if (values_[value].first != operation.inputs[chosen].kind) continue;
        trial_.steps.back().inputs.push_back(value);
        choose_inputs(family, variant, left, bank, judge);
        trial_.steps.back().inputs.pop_back();
      }
      return;
    }
    sources_.clear();
    for (const size_t value : trial_.steps.back().inputs) sources_.push_back(lanes::same(values_[value].second));
    for (size_t i = 0; i < operation.parameters.size(); ++i)
      sources_.push_back(lanes::same(family.parameter(i)[variant]));
    const std::span<const lanes::Source> outputs = batch_.run(operation.forward, sources_, 1);
    for (size_t i = 0; i < outputs.size(); ++i) values_.emplace_back(operation.outputs[i].kind, outputs[i][0]);
    extend(left - 1, bank, judge);
    values_.resize(count);
  }

  void choose_results(const search::Bank& bank, ExampleJudge& judge) {
    const size_t output = trial_.results.size();
    if (output == bank.examples()[0].outputs.size()) {
      judge.consider(trial_);
      return;
    }
    for (size_t value = 0; value < values_.size(); ++value) {
      if (values_[value].second.lane != bank.output(output)->lane || values_[value].first != kind_) continue;
      trial_.results.push_back(value);
      choose_results(bank, judge);
      trial_.results.pop_back();
    }
  }

  const isa::Target& target_;
  sim::Model model_;
  search::Vocabulary vocabulary_;
  search::Space space_;
  search::Kind kind_;
  search::Options options_;
  std::vector<std::pair<search::Kind, lanes::Row>> values_;
  std::vector<lanes::Source> sources_;
  Candidate trial_;
  lanes::Batch batch_;
};

using Mnemonics = std::vector<std::string>;

}  // namespace

TEST_CASE("the pruned search finds the same optimum as a plain enumerator") {
  const auto [name, mnemonics] = GENERATE(table<std::string, Mnemonics>({
      {"rv32im", {"add", "sub", "and", "sltu", "sll", "srai", "xori"}},
      {"rv32imb", {"mul", "mulh", "remu", "minu", "sh1add", "clz", "ror"}},
      {"pic32", {"multu", "mfhi", "mflo", "movn", "nor", "ins"}},
      {"toy8", {"add", "adc", "sub", "xor", "sar", "addi"}},
  }));
  Garden garden(target(name), mnemonics, {1, 5});
  term::Random random(11);
  std::set<unsigned> optima;
  for (int i = 0; i < 12 * scale(); ++i) {
    INFO(name << ", goal " << i);
    const Problem problem = garden.plant(random, 3, i % 3 == 2 ? Crop::TwoWords : Crop::Word);
    ExampleJudge judge(problem);
    garden.search(problem, judge, 3);
    REQUIRE(judge.shortest == garden.plain_optimum(problem));
    optima.insert(judge.shortest);
  }
  CHECK(optima.contains(3));
}

TEST_CASE("a planted program of four steps is always matched") {
  const auto [name, mnemonics] = GENERATE(table<std::string, Mnemonics>({
      {"rv32im",
       {"add", "sub", "and", "or", "xor", "sll", "srl", "sra", "slt", "sltu", "addi", "andi", "slli", "srai"}},
      {"rv32imb", {"sub", "andn", "orn", "max", "bset", "bext", "mulhu", "div", "sext.b", "rev8"}},
      {"pic32", {"subu", "xor", "mult", "madd", "mthi", "mflo", "mfhi", "movz", "ext", "wsbh", "sltiu"}},
      {"toy8", {"add", "adc", "sub", "and", "or", "sar", "addi"}},
  }));
  Garden garden(target(name), mnemonics, {1, 3, 7});
  term::Random random(12);
  for (int i = 0; i < 25 * scale(); ++i) {
    INFO(name << ", goal " << i);
    const Problem problem = garden.plant(random, 4, i % 4 == 3 ? Crop::TwoWords : Crop::Word);
    ExampleJudge judge(problem);
    const search::Summary summary = garden.search(problem, judge, 4);
    REQUIRE(judge.shortest <= 4);
    for (const search::Exhausted& space : summary.exhausted) CHECK(space.length < judge.shortest);
  }
}

TEST_CASE("planted goals of some bits, of flags and of a truth are always matched") {
  const auto [name, mnemonics, crops] = GENERATE(table<std::string, Mnemonics, std::vector<Crop>>({
      {"rv32im",
       {"add", "sub", "and", "xor", "sra", "sltu", "mul", "addi", "srai", "slli", "bne", "blt"},
       {Crop::SomeBits, Crop::Truth}},
      {"arm9-thumb",
       {"adds", "subs", "adcs", "eors", "lsrs", "cmp", "bcs", "bgt"},
       {Crop::SomeBits, Crop::Flags, Crop::WordAndFlags, Crop::Truth}},
  }));
  Garden garden(target(name), mnemonics, {1, 3});
  term::Random random(14);
  for (int i = 0; i < 40 * scale(); ++i) {
    INFO(name << ", goal " << i);
    const size_t length = 2 + random.below(2);
    const Problem problem = garden.plant(random, length, crops[i % crops.size()]);
    ExampleJudge judge(problem);
    garden.search(problem, judge, length);
    REQUIRE(judge.shortest <= length);
  }
}

TEST_CASE("the work done does not depend on the number of threads") {
  Garden garden(target("rv32im"), {"add", "sub", "and", "or", "xor", "sltu", "addi", "slli", "srai"}, {1, 2, 31});
  term::Random random(13);
  for (int i = 0; i < 6; ++i) {
    const Problem problem = garden.plant(random, 7, Crop::Word);
    const auto outcome = [&](int threads) {
      ExampleJudge judge(problem);
      const uint64_t work =
          tbb::task_arena(threads).execute([&] { return garden.search(problem, judge, 6, 80'000'000).work; });
      return std::tuple(work, judge.shortest, judge.considered);
    };
    CHECK(outcome(1) == outcome(2));
  }
}

}  // namespace whittle::test
