#include "search/constants/field_tests.hpp"

namespace whittle::search::derivation {
namespace {

constexpr size_t kMostFieldTests = 4;

/// Values, each with the constant that it equals just where the pattern matches.
std::vector<std::pair<Value, Word>> comparisons_for(const BitPattern& pattern, Maker& maker, Value x) {
  const Words& words = maker.words;
  const auto low = static_cast<Word>(std::countr_zero(pattern.mask));
  const Word up = words.power(words.width - static_cast<unsigned>(std::bit_width(pattern.mask)));
  const auto at_top = [&](Value value) {
    return maker.apply(Verb::And, maker.with_immediate(Verb::Multiply, value, up), words.cut(Bits{pattern.mask} * up));
  };
  std::vector<std::pair<Value, Word>> found{
      {maker.apply(Verb::And, x, pattern.mask), pattern.match},
      {maker.apply(Verb::And, maker.with_immediate(Verb::ShiftRight, x, low), pattern.mask >> low),
       pattern.match >> low},
      {at_top(x), words.cut(Bits{pattern.match} * up)}};
  for (const auto& [value, constant] : std::vector(found)) {
    if (constant == 0) continue;
    found.emplace_back(maker.with_immediate(Verb::Add, value, words.negated(constant)), 0);
    found.emplace_back(maker.with_immediate(Verb::Xor, value, constant), 0);
  }
  // Within one run of bits, a difference is zero just where they are equal.
  const bool is_run = std::popcount((pattern.mask >> low) + 1) <= 1;
  for (const Value zeroed : {maker.with_immediate(Verb::Xor, x, pattern.match),
                             is_run ? maker.with_immediate(Verb::Add, x, words.negated(pattern.match)) : nullptr}) {
    found.emplace_back(maker.apply(Verb::And, zeroed, pattern.mask), 0);
    found.emplace_back(at_top(zeroed), 0);
  }
  return found;
}

}  // namespace

std::vector<Candidate> tests_of_field(const Problem& problem, const BitPattern& pattern,
                                      std::span<const EqualityTest> tests, Maker& maker, Value x, Price bound) {
  struct Draft {
    Price price;
    Values operands;
    Word constant;
    const EqualityTest* way;
  };
  std::vector<Draft> drafts;
  for (const auto& [value, constant] : comparisons_for(pattern, maker, x)) {
    for (const EqualityTest& way : value == nullptr ? std::span<const EqualityTest>() : tests) {
      if (way.holds_if_equal != (pattern.inside != 0) || !problem.takes_test(*way.test)) continue;
      Values operands{value};
      if (way.operand == EqualityTest::Operand::Register) operands.push_back(maker.constant(constant));
      const unsigned cost = way.test->least_cost + (way.compare != nullptr ? way.compare->least_cost : 0);
      const Price price = price_of(operands) + (cost * kUnit);
      if (price < bound) drafts.push_back({.price = price, .operands = operands, .constant = constant, .way = &way});
    }
  }
  std::ranges::stable_sort(drafts, {}, &Draft::price);
  std::vector<Candidate> candidates;
  for (const auto& [price, operands, constant, way] : drafts) {
    std::optional<Candidate> candidate = candidate_of(operands, problem.inputs.size(), maker.known(0));
    if (candidate && way->append_to(*candidate, problem.inputs.size(), constant))
      candidates.push_back(*std::move(candidate));
    if (candidates.size() == kMostFieldTests) break;
  }
  return candidates;
}

}  // namespace whittle::search::derivation
