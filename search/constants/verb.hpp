#pragma once

#include <optional>

#include "search/operation.hpp"

namespace whittle::search::derivation {

/// A machine-independent operation on words `a` and `b`.
enum class Verb : uint8_t {
  Set,  ///< Gives `b`.
  Add,
  SubtractFrom,  ///< b - a
  And,
  Or,
  Xor,
  Multiply,  ///< Left shifts and negation are multiplications too.
  ShiftRight,
  ShiftSigned,
  Rotate,
  Below,      ///< Unsigned, giving 0 or 1.
  BelowMask,  ///< Unsigned, giving 0 or -1.
  Less,
  // No machine is expected to have immediates for the rest.
  HighProduct,
  HighProductSigned,
  Divide,
  DivideSigned,
  Remainder,
  RemainderSigned,
};
inline constexpr size_t kVerbsWithImmediates = static_cast<size_t>(Verb::HighProduct);

/// Comparisons are never fused with other verbs: their results have too few bits for probes to identify the pair.
constexpr bool is_comparison(Verb verb) { return verb >= Verb::Below && verb <= Verb::Less; }

/// 1 / odd modulo 2^64. Newton's step doubles the number of right bits, and `odd` itself has three.
constexpr Word reciprocal(Word odd) {
  Word result = odd;
  for (unsigned right = 3; right < term::kMaxWidth; right *= 2) result *= 2 - (odd * result);
  return result;
}

/// A nonzero factor, split into a power of two and an odd part, for exact division modulo the word size.
struct Factor {
  explicit Factor(Word factor)
      : value(factor), twos(static_cast<unsigned>(std::countr_zero(factor))), inverse(reciprocal(factor >> twos)) {}

  bool divides(Word product) const { return (product & term::ones(twos)) == 0; }

  Word value;
  unsigned twos;
  Word inverse;  ///< The modular inverse of its odd part.
};

/// A machine with words of twice this many bits may have moves for their low halves.
inline constexpr unsigned kHalf = term::kMaxWidth / 2;

/// Arithmetic on the words of one machine.
class Words {
 public:
  explicit Words(unsigned bits) : width(bits), all(term::ones(bits)), sign(all ^ (all >> 1)) {}

  bool has_halves() const { return width == 2 * kHalf; }
  Word cut(Bits value) const { return value & all; }
  Word negated(Word value) const { return cut(-value); }
  Word inverted(Word value) const { return cut(~value); }
  Word power(unsigned exponent) const { return exponent < width ? Bits{1} << exponent : 0; }
  bool is_negative(Word value) const { return (value & sign) != 0; }
  Word magnitude(Word value) const { return is_negative(value) ? negated(value) : value; }
  /// The low `bits` of a value, with copies of the highest above them.
  Word extended(Word value, unsigned bits) const {
    return cut(static_cast<Bits>(term::as_signed(value & term::ones(bits), bits)));
  }
  /// Of the words that give `product` when multiplied by `factor`, which must divide it, the one nearest to zero.
  Word quotient(Word product, const Factor& factor) const {
    return extended((product >> factor.twos) * factor.inverse, width - factor.twos);
  }
  /// The fewest powers of two that give a value when added and subtracted.
  unsigned signed_digits(Word value) const {
    return static_cast<unsigned>(std::popcount(cut(static_cast<Bits>((value ^ (term::DoubleBits{value} * 3)) >> 1))));
  }

  Word compute(Verb verb, Word a, Word b) const;

  unsigned width;
  Word all;
  Word sign;
};

}  // namespace whittle::search::derivation
