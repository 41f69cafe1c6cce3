#include "garden.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "isa/isa.hpp"

namespace whittle::test {
namespace {

using search::Candidate;
using search::Example;
using search::Problem;

std::string spelling_of(const Candidate& candidate, size_t inputs) {
  std::vector<std::string> values;
  while (values.size() < inputs) values.push_back(fmt::format("x{}", values.size()));
  for (const auto& [variant, reads, guard] : candidate.steps) {
    const Candidate::Step::Guard choice = guard.value_or(Candidate::Step::Guard());
    std::vector<std::string> operands(reads.size());
    std::ranges::transform(reads, operands.begin(), [&](size_t value) { return values[value]; });
    if (variant.operation->is_commutative) std::sort(operands.begin(), operands.begin() + 2);
    for (size_t output = 0; output < variant.operation->outputs.size(); ++output) {
      values.push_back(fmt::format("{}.{}({}; {})", variant.operation->form->mnemonic, output,
                                   fmt::join(operands, ", "), fmt::join(variant.parameters, ", ")));
      if (guard)
        values.back() = fmt::format("({} ? {} : {})", values[choice.test], values.back(), values[choice.otherwise]);
    }
  }
  std::string text;
  for (const size_t result : candidate.results) text += values[result];
  return text;
}

/// Whether a step runs under a test that gives the same on each example of the screen. The search may not try such a
/// test.
bool is_constant_on_screen(Candidate program, const Problem& problem) {
  program.results.clear();
  for (const Candidate::Step& step : program.steps) {
    if (step.guard) program.results = {step.guard->test};
  }
  if (program.results.empty()) return false;
  const std::vector<Example> examples = search::make_examples(problem);
  std::set<search::Word> truths;
  for (const Example& example : std::span(examples).first(std::min(examples.size(), lanes::kLanes)))
    truths.insert(search::outputs_of(program, example.inputs)[0]);
  return truths.size() == 1;
}

void demand_some_bits(Problem::Value& output, term::Random& random) {
  output.demanded = random.edgy(output.width) & term::ones(output.width);
  output.demanded |= search::Word{1} << random.below(output.width);
}

/// A random program as it grows.
struct Seedling {
  term::Random& random;
  std::vector<Problem::Value> values;
  bool is_bushy = false;
  Candidate program{};

  /// The value of a kind that is `skip` before the newest.
  size_t pick(search::Kind kind, size_t skip) const {
    for (size_t value = values.size(); value-- > 0;) {
      if (values[value].kind == kind && skip-- == 0) return value;
    }
    return SIZE_MAX;
  }

  /// Adds a step whose last output is of the kind `last`, if one is given.
  void grow(const std::vector<search::Family>& families, std::optional<search::Kind> last = std::nullopt,
            size_t most_outputs = SIZE_MAX) {
    for (;;) {
      const search::Family& family = random.pick(families);
      const search::Operation& operation = *family.operation;
      Candidate::Step step{.variant = random.pick(family.variants), .inputs = {}};
      // Recent values are preferred, so that most steps count.
      for (const auto& input : operation.inputs)
        step.inputs.push_back(
            pick(input.kind, step.inputs.empty() && !is_bushy ? random.below(3) / 2 : random.below(is_bushy ? 6 : 4)));
      if (std::ranges::count(step.inputs, SIZE_MAX) > 0 || (last && operation.outputs.back().kind != last) ||
          operation.outputs.size() > most_outputs)
        continue;
      for (const auto& output : operation.outputs)
        values.push_back({.kind = output.kind, .width = output.term.width()});
      program.steps.push_back(std::move(step));
      return;
    }
  }

  bool has_idle_step() const {
    std::set<size_t> used(program.results.begin(), program.results.end());
    for (const auto& [variant, reads, guard] : program.steps) {
      used.insert(reads.begin(), reads.end());
      if (guard) used.insert({guard->test, guard->otherwise});
    }
    size_t end = values.size();
    return std::ranges::any_of(std::views::reverse(program.steps), [&](const Candidate::Step& step) {
      const size_t last = std::exchange(end, end - step.variant.operation->outputs.size());
      return used.lower_bound(end) == used.lower_bound(last);
    });
  }

  /// Whether a word is constant, or the same as another.
  bool has_dull_value(size_t inputs, search::Kind kind) const {
    Candidate words{.steps = program.steps, .results = {}};
    for (size_t value = 0; value < values.size(); ++value) {
      if (values[value].kind == kind) words.results.push_back(value);
    }
    std::vector<std::vector<search::Word>> histories(words.results.size());
    for (int i = 0; i < 8; ++i) {
      std::vector<search::Word> given(inputs);
      for (search::Word& word : given) word = static_cast<search::Word>(random.edgy(values[0].width));
      const std::vector<search::Word> got = search::outputs_of(words, given);
      for (size_t value = 0; value < got.size(); ++value) histories[value].push_back(got[value]);
    }
    return std::ranges::any_of(histories, [&](const std::vector<search::Word>& history) {
      return std::ranges::count(histories, history) > 1 || std::ranges::min(history) == std::ranges::max(history);
    });
  }
};

/// Adds the steps that follow the test. Says whether they are of a shape that the search tries.
bool grow_guarded(Seedling& seedling, const std::vector<search::Family>& families, search::Kind kind, Crop crop) {
  std::vector<Candidate::Step>& steps = seedling.program.steps;
  const size_t test = seedling.values.size() - 1;
  const std::array fallbacks{seedling.pick(kind, 0), seedling.pick(kind, 1)};
  for (const size_t otherwise : std::span(fallbacks).first(crop == Crop::TwoGuardedWords ? 2 : 1)) {
    seedling.grow(families, kind, 1);
    steps.back().guard = {.test = test, .otherwise = otherwise};
    if (std::ranges::any_of(steps.back().inputs, [&](size_t value) { return value > test; })) return false;
  }
  if (crop != Crop::GuardedThenWord) return true;
  seedling.grow(families, kind, 1);
  // The search works backwards through the last step, which must tell it something.
  return std::ranges::count(steps.back().inputs, test + 1) == 1 &&
         std::ranges::any_of(steps.back().variant.operation->patterns(), &search::Pattern::is_one_to_one);
}

/// How many words are among its results.
size_t words_of(Crop crop) {
  if (crop == Crop::Flags || crop == Crop::Truth) return 0;
  return crop == Crop::TwoWords || crop == Crop::TwoGuardedWords ? 2 : 1;
}

}  // namespace

ExampleJudge::ExampleJudge(const Problem& problem, bool wants_ties)
    : problem_(problem), wants_ties_(wants_ties), examples_(search::make_examples(problem)) {
  term::Random random(10);
  for (int i = 0; i < 300; ++i) {
    std::vector<search::Word> inputs;
    inputs.reserve(problem.inputs.size());
    for (const Problem::Value& input : problem.inputs)
      inputs.push_back(static_cast<search::Word>(random.edgy(input.width)));
    if (const auto example = problem.sample(inputs)) examples_.push_back(*example);
  }
}

search::Judge::Ruling ExampleJudge::consider(const Candidate& candidate) {
  ++considered;
  const unsigned cost = cost_of(candidate);
  if (cost > cost_limit()) return {};
  for (const Example& example : examples_) {
    if (!search::passes(problem_, candidate, example)) return {.kind = Ruling::Kind::Wrong, .counterexample = example};
  }
  if (cost < std::exchange(cheapest, cost)) ties.clear();
  ties.insert(spelling_of(candidate, problem_.inputs.size()));
  return {.kind = Ruling::Kind::Right};
}

Garden::Garden(const isa::Target& target, const Mnemonics& mnemonics, std::vector<search::Word> constants,
               sim::Goal goal)
    : target_(target),
      model_(target),
      vocabulary_(model_, *target.isa, goal, mnemonics),
      space_(search::make_space(vocabulary_, {.constants = constants})),
      kind_(target.isa->registers[target.abi.link].file) {
  options.constants = std::move(constants);
  options.is_bounded = true;
}

Garden::Plant Garden::plant(term::Random& random, size_t length, Crop crop, size_t inputs) const {
  for (;;) {
    if (std::optional<Plant> grown = sow(random, length, crop, inputs)) return std::move(*grown);
  }
}

std::optional<Garden::Plant> Garden::sow(term::Random& random, size_t length, Crop crop, size_t inputs) const {
  const bool wants_flags = crop == Crop::Flags || crop == Crop::WordAndFlags;
  const bool has_test = crop == Crop::Truth || is_guarded(crop);
  Problem problem{.inputs = std::vector(inputs, Problem::Value{.kind = kind_, .width = target_.isa->word})};
  Seedling seedling{.random = random, .values = problem.inputs, .is_bushy = is_bushy};
  Candidate& program = seedling.program;
  const size_t plain = length - (has_test ? 1 : 0) - (crop > Crop::GuardedWord ? 1 : 0);
  const bool sets_flags = wants_flags || (has_test && space_.tests[0].operation->involves(search::kFlags));
  while (program.steps.size() + 1 < plain) seedling.grow(space_.families);
  if (plain > 0) seedling.grow(space_.families, sets_flags ? std::optional(search::kFlags) : std::nullopt);
  if (has_test) seedling.grow(space_.tests);
  if (is_guarded(crop) && !grow_guarded(seedling, space_.families, kind_, crop)) return std::nullopt;
  if (crop == Crop::Truth) problem.takes_test = [](const search::Operation&) { return true; };
  for (size_t word = 0; word < words_of(crop); ++word) program.results.push_back(seedling.pick(kind_, word));
  if (wants_flags || crop == Crop::Truth) program.results.push_back(seedling.values.size() - 1);
  if (seedling.has_idle_step() || seedling.has_dull_value(inputs, kind_)) return std::nullopt;
  for (const size_t result : program.results) problem.outputs.push_back(seedling.values[result]);
  if (crop == Crop::SomeBits || wants_flags) demand_some_bits(problem.outputs.back(), random);
  problem.sample = [program, outputs = problem.outputs](const std::vector<search::Word>& given) {
    Example example{.inputs = given, .outputs = search::outputs_of(program, given)};
    for (size_t i = 0; i < outputs.size(); ++i) example.outputs[i] &= outputs[i].demanded;
    return std::optional(example);
  };
  if (is_constant_on_screen(program, problem)) return std::nullopt;
  return Plant{.problem = std::move(problem), .cost = cost_of(program), .spelling = spelling_of(program, inputs)};
}

search::Summary Garden::search(const Problem& problem, search::Judge& judge, size_t length,
                               search::Checkpoint* checkpoint) {
  options.max_length = length;
  return search::search(problem, vocabulary_, judge, options, checkpoint);
}

void Garden::enumerate_plainly(const Problem& problem, search::Judge& judge, size_t length) const {
  if (target_.isa->word <= 32)
    test::enumerate_plainly(lanes::Width<32>(), problem, space_, judge, length);
  else
    test::enumerate_plainly(lanes::Width<64>(), problem, space_, judge, length);
}

}  // namespace whittle::test
