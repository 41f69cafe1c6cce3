#pragma once

#include "term/term.hpp"

/// IEEE 754 arithmetic on the bits of binary32 and binary64 values. A result that is no number is the positive quiet
/// NaN without a payload, and tininess is judged after rounding.
namespace whittle::term {

enum class FloatFunction : uint8_t {
  Add,
  Multiply,
  Divide,
  Root,
  Fused,        ///< a * b + c, rounded once. Infinity times zero is invalid whatever c is.
  Resize,       ///< To the other format.
  ToInteger,    ///< To 64 signed bits. It is invalid, and gives zero, for a NaN and from 2^63 on.
  FromInteger,  ///< From 64 signed bits.
};

enum class Rounding : uint8_t { NearestEven, TowardZero, Down, Up, NearestAway };
inline constexpr unsigned kRoundings = 5;

enum FloatFlag : uint8_t { kInexact = 1, kUnderflow = 2, kOverflow = 4, kDivideByZero = 8, kInvalid = 16 };
inline constexpr unsigned kFloatFlags = 5;

struct FloatFormat {
  unsigned exponent;
  unsigned precision;  ///< The hidden bit included.

  static constexpr FloatFormat of(bool is_double) {
    return {.exponent = is_double ? 11U : 8U, .precision = is_double ? 53U : 24U};
  }
  constexpr unsigned width() const { return exponent + precision; }
  constexpr int bias() const { return (1 << (exponent - 1)) - 1; }
  constexpr Bits smallest_normal() const { return Bits{1} << (precision - 1); }
  constexpr Bits infinity() const { return ones(exponent) * smallest_normal(); }
  constexpr Bits nan() const { return infinity() | (smallest_normal() >> 1); }
  constexpr Bits two() const { return sign_bit(width()) >> 1; }
};

struct FloatOperation {
  FloatFunction function = FloatFunction::Add;
  Rounding rounding = Rounding::NearestEven;
  bool is_double = false;  ///< Of its operands; or, from an integer, of its result.

  static FloatOperation of(Bits code) {
    return {.function = static_cast<FloatFunction>(code & 7),
            .rounding = static_cast<Rounding>(code >> 3 & 7),
            .is_double = (code >> 6) != 0};
  }
  Bits code() const { return static_cast<Bits>(function) | static_cast<Bits>(rounding) << 3 | Bits{is_double} << 6; }
  FloatFormat operand_format() const { return FloatFormat::of(is_double); }
  FloatFormat result_format() const { return FloatFormat::of(is_double != (function == FloatFunction::Resize)); }
};

size_t arity_of(FloatFunction function);

/// `op` says whether the term is the result or the flags.
Term floating(Op op, FloatOperation operation, std::array<Term, 3> operands);

}  // namespace whittle::term
