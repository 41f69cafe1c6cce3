#include "search/constants/subject.hpp"

namespace whittle::search::derivation {
namespace {

/// offset + the sum of factor * variable
struct Affine {
  Word offset = 0;
  std::vector<Word> factors;
};

std::vector<Multiple> multiples_of(const Values& values, const std::vector<Word>& factors, Word scale,
                                   const Words& words) {
  std::vector<Multiple> multiples;
  multiples.reserve(values.size());
  for (size_t i = 0; i < values.size(); ++i)
    multiples.push_back({.value = values[i], .factor = words.cut(Bits{factors[i]} * scale)});
  return multiples;
}

Values make(Maker& maker, const Values& variables, const Affine& affine) {
  const Words& words = maker.words;
  const std::vector<Multiple> multiples = multiples_of(variables, affine.factors, 1, words);
  Values found;
  for (const Value sum : maker.sum_of(multiples)) found.push_back(maker.apply(Verb::Add, sum, affine.offset));
  if (affine.offset == 0) return found;
  for (const Value sum : maker.sum_of(multiples_of(variables, affine.factors, words.all, words)))
    found.push_back(maker.apply(Verb::SubtractFrom, sum, affine.offset));
  // Try adding the offset before scaling, where it may fit an immediate: 8 * x + 8000 is 8 * (x + 1000). The scale is
  // one variable's factor, or the power of two that the offset and all factors share.
  Word any = 0;
  for (size_t i = 0; i < multiples.size(); ++i) {
    any |= multiples[i].factor;
    if (multiples[i].factor == 0 || !Factor(multiples[i].factor).divides(affine.offset)) continue;
    const Word early = words.quotient(affine.offset, Factor(multiples[i].factor));
    for (const Verb verb : {Verb::Add, Verb::SubtractFrom}) {
      std::vector<Multiple> moved = multiples;
      moved[i].value = maker.with_immediate(verb, variables[i], verb == Verb::Add ? early : words.negated(early));
      if (verb != Verb::Add) moved[i].factor = words.negated(moved[i].factor);
      append(found, maker.sum_of(moved));
    }
  }
  any |= affine.offset;
  if (const Factor twos(any & -any); twos.value != 1) {
    Affine smaller{.offset = words.quotient(affine.offset, twos), .factors = affine.factors};
    for (Word& factor : smaller.factors) factor = words.quotient(factor, twos);
    for (const Value value : make(maker, variables, smaller))
      found.push_back(maker.with_immediate(Verb::Multiply, value, twos.value));
  }
  return found;
}

}  // namespace

Plan as_constant(const Subject& subject) {
  const Word some = subject.result(subject.examples[0]);
  if (!subject.is([&](const auto&) { return some; })) return {};
  return [choices = fillings(subject.words, some, subject.demanded)](Maker& maker, const Values&) {
    Values found;
    for (const Word choice : choices) found.push_back(maker.constant(choice));
    return found;
  };
}

Plan as_affine(const Subject& subject) {
  const Words& words = subject.words;
  std::vector<Word> point(subject.variables.size());
  const std::optional<Example> origin = subject.example_at(point);
  if (!origin || point.size() > kMostMultiples) return {};
  // Bits above the demanded ones are free, so sign-extend: constants of small magnitude are the cheapest.
  const auto top = static_cast<unsigned>(std::bit_width(subject.demanded));
  Affine affine{.offset = words.extended(subject.result(*origin), top), .factors = {}};
  for (Word& coordinate : point) {
    coordinate = 1;
    const std::optional<Example> unit = subject.example_at(point);
    if (!unit) return {};
    affine.factors.push_back(words.extended(subject.result(*unit) - affine.offset, top));
    coordinate = 0;
  }
  const auto evaluate = [&](const std::vector<Word>& inputs) {
    Word total = affine.offset;
    for (size_t i = 0; i < point.size(); ++i) total += affine.factors[i] * inputs[subject.variables[i]];
    return total;
  };
  if (!subject.is(evaluate)) return {};
  return [affine](Maker& maker, const Values& variables) { return make(maker, variables, affine); };
}

Plan as_affine_on_halves(const Subject& subject) {
  const Plan low_half = subject.gives_half() ? as_affine(subject.on_low_halves(true)) : Plan();
  if (!low_half) return {};
  return [low_half](Maker& maker, const Values& variables) {
    Values found = low_half(maker, variables);
    for (Value& value : found) value = maker.sign_extended(value);
    return found;
  };
}

}  // namespace whittle::search::derivation
