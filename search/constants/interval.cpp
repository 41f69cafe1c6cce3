#include "search/constants/subject.hpp"

namespace whittle::search::derivation {
namespace {

/// Ways to test first <= x < first + count, with wrap-around. `below` says whether true is 1 or -1.
Values tests_for(Maker& maker, Value x, Word first, Word count, Verb below) {
  const Words& words = maker.words;
  const Word end = words.cut(first + count);
  Values tests{
      maker.apply(below, maker.apply(Verb::Add, x, words.negated(first)), count),
      maker.apply(below, maker.apply(Verb::SubtractFrom, x, words.cut(end - 1)), count),
      maker.combine(below, maker.constant(words.inverted(count)), maker.apply(Verb::Add, x, words.negated(end)))};
  if (std::has_single_bit(count) && first % count == 0) {
    tests.push_back(maker.apply(below, maker.apply(Verb::Xor, x, first), count));
    const auto twos = static_cast<Word>(std::countr_zero(count));
    const Value block = maker.with_immediate(Verb::ShiftRight, x, twos);
    tests.push_back(maker.apply(below, maker.apply(Verb::Xor, block, first >> twos), 1));
  }
  if (below == Verb::Below && first == words.sign) tests.push_back(maker.apply(Verb::Less, x, end));
  if (below == Verb::Below && end == words.sign)
    tests.push_back(maker.combine(Verb::Less, maker.constant(words.cut(first - 1)), x));
  if (first == words.sign && end == 0)
    tests.push_back(
        maker.with_immediate(below == Verb::Below ? Verb::ShiftRight : Verb::ShiftSigned, x, words.width - 1));
  return tests;
}

void add_choices(Maker& maker, Value x, Word first, Word count, Word inside, Word outside, Values& found) {
  const Words& words = maker.words;
  const Word rise = words.cut(inside - outside);
  for (const Verb below : {Verb::Below, Verb::BelowMask}) {
    const Values tests = tests_for(maker, x, first, count, below);
    const Value test = *std::ranges::min_element(tests, {}, [](Value value) { return price_of(value); });
    if (test == nullptr) continue;
    const Word slope = below == Verb::Below ? rise : words.negated(rise);
    for (const Value scaled : maker.times(test, slope)) found.push_back(maker.apply(Verb::Add, scaled, outside));
    if (slope == words.all) found.push_back(maker.apply(Verb::SubtractFrom, test, outside));
    if (below == Verb::Below && (inside ^ outside) == 1) found.push_back(maker.apply(Verb::Xor, test, outside));
    const Value mask = below == Verb::Below ? maker.with_immediate(Verb::Multiply, test, words.all) : test;
    found.push_back(maker.apply(Verb::Add, maker.apply(Verb::And, mask, rise), outside));
    found.push_back(maker.apply(Verb::Xor, maker.apply(Verb::And, mask, inside ^ outside), outside));
    if (inside == words.all) found.push_back(maker.apply(Verb::Or, mask, outside));
  }
}

}  // namespace

Values choose_by_interval(Maker& maker, Value x, Word first, Word count, Word inside, Word outside) {
  Values found;
  add_choices(maker, x, first, count, inside, outside, found);
  // NOLINTNEXTLINE(readability-suspicious-call-argument): the rest of the words are an interval too.
  add_choices(maker, x, maker.words.cut(first + count), maker.words.negated(count), outside, inside, found);
  return found;
}

Plan as_interval(const Subject& subject) {
  const Words& words = subject.words;
  const auto points = subject.two_results();
  if (!points) return {};
  const Subject::Point one = (*points)[0];
  const Subject::Point other = (*points)[1];
  const auto edge = [&](const Subject::Point& from, const Subject::Point& to) {
    const auto distance = (to.x - from.x) & term::ones(subject.domain.bits);
    return subject.at(subject.first_where(from.x, distance, [&](Subject::Point any) { return any.y == to.y; })).x;
  };
  const Word first = edge(one, other);
  const Word count = words.cut(edge(other, one) - first);
  if (!subject.is_of_one([&](Word x) { return words.cut(x - first) < count ? other.y : one.y; })) return {};
  return [=](Maker& maker, const Values& variables) {
    return choose_by_interval(maker, variables[0], first, count, other.y, one.y);
  };
}

std::optional<BitPattern> pattern_of(const Subject& subject) {
  const auto points = subject.two_results();
  for (size_t side = 0; points && side < 2; ++side) {
    const Subject::Point match = (*points)[side];
    const Word otherwise = (*points)[1 - side].y;
    Word mask = 0;
    for (Word bit = subject.words.sign; bit != 0; bit >>= 1) mask |= subject.at(match.x ^ bit).y == match.y ? 0 : bit;
    if (subject.is_of_one([&](Word x) { return ((x ^ match.x) & mask) == 0 ? match.y : otherwise; }))
      return BitPattern{.mask = mask, .match = match.x & mask, .inside = match.y, .outside = otherwise};
  }
  return std::nullopt;
}

Plan as_pattern(const Subject& subject) {
  const std::optional<BitPattern> found = pattern_of(subject);
  if (!found) return {};
  return [pattern = *found](Maker& maker, const Values& variables) {
    const auto [mask, match, inside, outside] = pattern;
    const Word others = maker.words.inverted(mask);
    Values ways = choose_by_interval(maker, maker.apply(Verb::And, variables[0], mask), match, 1, inside, outside);
    append(ways,
           choose_by_interval(maker, maker.apply(Verb::Or, variables[0], others), match | others, 1, inside, outside));
    return ways;
  };
}

}  // namespace whittle::search::derivation
