#include "search/constants/equality_tests.hpp"

#include "term/walk.hpp"

namespace whittle::search::derivation {
namespace {

using Operand = EqualityTest::Operand;

/// Whether a test gives `holds_if_equal` just where its word is the constant, for some constant that it can encode.
bool works(const EqualityTest& way, const Words& words) {
  // Immediates of branches are often few, but those have small numbers among them.
  const Word constant = way.operand == Operand::Zero ? 0 : words.cut(way.operand == Operand::NegatedImmediate ? -6 : 6);
  Candidate candidate{.steps = {}, .results = {0, 1}};
  if (!way.append_to(candidate, 2, constant)) return false;
  const auto is_right_at = [&](Word word) {
    return (outputs_of(candidate, std::vector{words.cut(word), constant})[0] != 0) ==
           ((words.cut(word) == constant) == way.holds_if_equal);
  };
  return std::ranges::all_of(std::array<Word, 8>{constant, constant + 1, constant - 1, constant ^ words.sign,
                                                 constant ^ 8, constant ^ (words.sign >> 2), ~constant, constant / 2},
                             is_right_at);
}

/// Adds the ways in which a test, after a compare if there is one, tests for equality.
void add_ways(const Operation* compare, const Operation& test, const Words& words, std::vector<EqualityTest>& ways) {
  const Operation& first = compare != nullptr ? *compare : test;
  std::vector<Operand> operands{first.inputs.size() == 2 ? Operand::Register : Operand::Zero};
  if (!first.immediates.empty()) operands = {Operand::Immediate, Operand::NegatedImmediate};
  for (const Operand operand : operands) {
    for (const bool holds_if_equal : {false, true}) {
      const EqualityTest way{.compare = compare, .test = &test, .operand = operand, .holds_if_equal = holds_if_equal};
      if (works(way, words)) ways.push_back(way);
    }
  }
}

}  // namespace

bool EqualityTest::append_to(Candidate& candidate, size_t inputs, Word constant) const {
  size_t values = inputs;
  for (const Candidate::Step& step : candidate.steps) values += step.variant.operation->outputs.size();
  const Operation& first = compare != nullptr ? *compare : *test;
  std::vector<Bits> immediates;
  if (operand == Operand::Zero && constant != 0) return false;
  if (!first.immediates.empty()) {
    const Word wanted = operand == Operand::NegatedImmediate ? -constant : constant;
    immediates.push_back(wanted & term::ones(first.form->operands[first.immediates[0]].width));
  }
  const std::optional<Variant> variant = variant_of(first, immediates);
  const std::optional<Variant> second = compare != nullptr ? variant_of(*test, {}) : variant;
  if (!variant || !second) return false;
  candidate.results.resize(first.inputs.size());
  candidate.steps.push_back({.variant = *variant, .inputs = candidate.results});
  if (compare != nullptr) candidate.steps.push_back({.variant = *second, .inputs = {values++}});
  candidate.results = {values};
  return true;
}

std::vector<EqualityTest> equality_tests_of(const Vocabulary& vocabulary, Kind kind) {
  const Words words(vocabulary.isa().word);
  std::vector<EqualityTest> found;
  const auto reads_flags = [](const Operation& test) {
    return test.is_test() && test.inputs.size() == 1 && test.inputs[0].kind == kFlags;
  };
  for (const Operation& first : vocabulary.operations()) {
    const size_t inputs = first.inputs.size();
    if (inputs == 0 || inputs + first.immediates.size() > 2 ||
        std::cmp_not_equal(std::ranges::count(first.inputs, kind, &Operation::Place::kind), inputs))
      continue;
    if (first.is_test()) add_ways(nullptr, first, words, found);
    for (const Operation& test :
         first.outputs[0].kind == kFlags ? vocabulary.operations() : std::span<const Operation>()) {
      if (reads_flags(test) && test.immediates.empty()) add_ways(&first, test, words, found);
    }
  }
  return found;
}

}  // namespace whittle::search::derivation
