#pragma once

#include <bit>
#include <cstdint>

namespace whittle::term {

/// The value of a term. Bits above the term's width are zero.
using Bits = uint64_t;
inline constexpr unsigned kMaxWidth = 64;
/// Holds the product of any two values.
using DoubleBits = __uint128_t;

constexpr Bits ones(unsigned width) { return width >= kMaxWidth ? ~Bits{0} : (Bits{1} << width) - 1; }
constexpr Bits sign_bit(unsigned width) { return ones(width) ^ (ones(width) >> 1); }
constexpr int64_t as_signed(Bits value, unsigned width) {
  return static_cast<int64_t>((value ^ sign_bit(width)) - sign_bit(width));
}

/// Every operator is total. Dividing by zero gives all ones, signed or not, and leaves the dividend as remainder, so
/// `a % b == a - a / b * b` always holds. Shifts by the width or more push every bit out; rotations wrap.
enum class Op : uint8_t {
  Const,
  Var,
  Apply,  ///< An uninterpreted function of one or two arguments.
  Not,
  And,
  Or,
  Xor,
  Add,
  Sub,
  Mul,
  UDiv,
  SDiv,
  URem,
  SRem,
  Shl,
  LShr,
  AShr,
  Rotr,
  Eq,
  Ult,
  Slt,
  Ite,
  Concat,
  Extract,
  ZExt,
  SExt,
  Clz,
  Ctz,
  Popcount,
  Float,       ///< The result of the `FloatOperation` in its detail.
  FloatFlags,  ///< The exceptions that the same raises.
  MulHigh,     ///< The upper half of an unsigned product, which at more than 32 bits is too wide to be a term.
};
inline constexpr unsigned kOperators = static_cast<unsigned>(Op::MulHigh) + 1;

constexpr bool is_commutative(Op op) {
  return op == Op::And || op == Op::Or || op == Op::Xor || op == Op::Add || op == Op::Mul || op == Op::MulHigh ||
         op == Op::Eq;
}

constexpr bool is_floating(Op op) { return op == Op::Float || op == Op::FloatFlags; }
constexpr bool is_division(Op op) { return op == Op::UDiv || op == Op::SDiv || op == Op::URem || op == Op::SRem; }

/// An operator with all that `compute` needs besides the operands.
struct Operator {
  Op op = Op::Const;
  uint8_t width = 0;  ///< Of the result.
  /// For Extract the lowest bit taken; for floats the operation; otherwise the width of the first operand.
  uint8_t detail = 0;
};

Bits compute_float(Operator how, Bits a, Bits b, Bits c);

/// The reference meaning of every operator. Each other reading of terms is tested against it.
[[gnu::always_inline]] inline Bits compute(Operator how, Bits a, Bits b, Bits c) {
  const unsigned width = how.width;
  const Bits mask = ones(width);
  switch (how.op) {
    case Op::Const:
    case Op::Var:
    case Op::Apply:
    case Op::ZExt: return a;
    case Op::Not: return a ^ mask;
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Xor: return a ^ b;
    case Op::Add: return (a + b) & mask;
    case Op::Sub: return (a - b) & mask;
    case Op::Mul: return (a * b) & mask;
    case Op::MulHigh: return static_cast<Bits>((DoubleBits{a} * b) >> width);
    case Op::UDiv: return b == 0 ? mask : a / b;
    case Op::URem: return b == 0 ? a : a % b;
    case Op::SDiv:
      if (b == 0) return mask;
      return (b == mask ? -a : static_cast<Bits>(as_signed(a, width) / as_signed(b, width))) & mask;
    case Op::SRem:
      if (b == 0) return a;
      return b == mask ? 0 : static_cast<Bits>(as_signed(a, width) % as_signed(b, width)) & mask;
    case Op::Shl: return b >= width ? 0 : (a << b) & mask;
    case Op::LShr: return b >= width ? 0 : a >> b;
    case Op::AShr: return static_cast<Bits>(as_signed(a, width) >> (b >= width ? width - 1 : b)) & mask;
    case Op::Rotr: return b % width == 0 ? a : ((a >> (b % width)) | (a << (width - (b % width)))) & mask;
    case Op::Eq: return static_cast<Bits>(a == b);
    case Op::Ult: return static_cast<Bits>(a < b);
    case Op::Slt: return static_cast<Bits>(as_signed(a, how.detail) < as_signed(b, how.detail));
    case Op::Ite: return a != 0 ? b : c;
    case Op::Concat: return (a << (width - how.detail)) | b;
    case Op::Extract: return (a >> how.detail) & mask;
    case Op::SExt: return static_cast<Bits>(as_signed(a, how.detail)) & mask;
    case Op::Clz: return width - static_cast<unsigned>(std::bit_width(a));
    case Op::Ctz: return a == 0 ? width : static_cast<Bits>(std::countr_zero(a));
    case Op::Popcount: return static_cast<Bits>(std::popcount(a));
    case Op::Float:
    case Op::FloatFlags: return compute_float(how, a, b, c);
  }
  return 0;
}

}  // namespace whittle::term
