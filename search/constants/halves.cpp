// The low half of a 64-bit word: extending it, and building a constant from its halves.

#include "search/constants/maker.hpp"

namespace whittle::search::derivation {

Value Maker::sign_extended(Value a) {
  if (a == nullptr) return nullptr;
  const Value apart = node(repertoire_.sign_extending(repertoire_.find(Verb::Add, 0)), {a});
  const Value shifted = with_immediate(Verb::ShiftSigned, with_immediate(Verb::Multiply, a, words.power(kHalf)), kHalf);
  return cheaper(node(repertoire_.sign_extending(a->choice), a->arguments), cheaper(apart, shifted));
}

/// These ways use a value twice or need a second register, so the search for a chain of steps cannot find them.
Value Maker::from_halves(Word value, Price bound) {
  constexpr Price kFewestSteps = 3;
  const Price step = repertoire_.least_price;
  Value best = nullptr;
  const auto part = [&](Word half) {
    const Price most = std::min(bound, price_of(best));
    return most > kFewestSteps * step ? constant(half, most - (2 * step)) : nullptr;
  };
  const auto shifted = [&](Value a, unsigned by) { return with_immediate(Verb::Multiply, a, words.power(by)); };
  // 0x5555555555555555 is t + (t << 32) for t = 0x55555555.
  for (unsigned by = 1; by < words.width; ++by) {
    for (const Verb verb : {Verb::Add, Verb::SubtractFrom}) {
      const Word repeated = words.quotient(value, Factor(words.compute(verb, words.power(by), 1)));
      if (repeated != words.extended(repeated, kHalf)) continue;
      const Value once = part(repeated);
      best = cheaper(best, combine(verb, shifted(once, by), once));
    }
  }
  const Word low = words.extended(value, kHalf);
  for (const bool is_signed : {true, false}) {
    const Word high = words.extended((is_signed ? value - low : value) >> kHalf, kHalf);
    const Value lower = is_signed ? part(low) : with_immediate(Verb::And, part(low), term::ones(kHalf));
    best = cheaper(best, combine(Verb::Add, shifted(part(high), kHalf), lower));
  }
  return best;
}

}  // namespace whittle::search::derivation
