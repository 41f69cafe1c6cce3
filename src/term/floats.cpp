// MPFR computes each result to 64 bits, with the last as a sticky bit (round to odd). Rounding that again, to at most
// 53 bits, gives what rounding the exact result would.

#include "term/floats.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>
// clang-format off: it declares its functions for intmax_t only if <cstdint> comes first.
#include <mpfr.h>
// clang-format on

namespace whittle::term {
namespace {

/// A number's magnitude is `digits * 2^(exponent - 63)`.
struct Exact {
  enum class Kind : uint8_t { Number, Zero, Infinity, NaN };
  Kind kind = Kind::NaN;
  bool is_negative = false;
  bool is_negative_if_down = false;  ///< Opposite values cancel to a zero whose sign depends on the rounding.
  Bits digits = 0;
  int64_t exponent = 0;
  Bits flags = 0;
};

class Number {
 public:
  Number() { mpfr_init2(value_, kMaxWidth); }
  ~Number() { mpfr_clear(value_); }
  Number(const Number&) = delete;
  Number& operator=(const Number&) = delete;

  mpfr_ptr get() { return value_; }

 private:
  mpfr_t value_;
};

class Calculator {
 public:
  Exact run(FloatOperation operation, const std::array<Bits, 3>& bits) {
    Exact exact;
    const bool has_nan = load(operation, bits, exact.flags);
    mpfr_ptr result = result_.get();
    mpfr_clear_flags();
    const bool is_inexact = apply(operation.function, MPFR_RNDZ) != 0;
    if (mpfr_divby0_p() != 0) exact.flags |= kDivideByZero;
    if (mpfr_nan_p(result) != 0) {
      if (operation.function == FloatFunction::Fused && !has_nan_factor()) apply(FloatFunction::Multiply, MPFR_RNDZ);
      const bool has_bad_product =
          operation.function == FloatFunction::Fused && !has_nan_factor() && mpfr_nan_p(result) != 0;
      if (!has_nan || has_bad_product) exact.flags |= kInvalid;
      return exact;
    }
    exact.is_negative = exact.is_negative_if_down = mpfr_signbit(result) != 0;
    if (mpfr_inf_p(result) != 0) {
      exact.kind = Exact::Kind::Infinity;
    } else if (mpfr_zero_p(result) != 0) {
      exact.kind = Exact::Kind::Zero;
      apply(operation.function, MPFR_RNDD);
      exact.is_negative_if_down = mpfr_signbit(result) != 0;
    } else {
      exact.kind = Exact::Kind::Number;
      exact.exponent = mpfr_get_exp(result) - 1;
      mpfr_abs(result, result, MPFR_RNDZ);
      mpfr_set_exp(result, kMaxWidth);
      exact.digits = mpfr_get_uj(result, MPFR_RNDZ) | static_cast<Bits>(is_inexact);
    }
    return exact;
  }

 private:
  bool has_nan_factor() { return mpfr_unordered_p(operands_[0].get(), operands_[1].get()) != 0; }

  /// Loads the operands, and returns whether one is a NaN.
  bool load(FloatOperation operation, const std::array<Bits, 3>& bits, Bits& flags) {
    if (operation.function == FloatFunction::FromInteger) {
      mpfr_set_sj(operands_[0].get(), static_cast<int64_t>(bits[0]), MPFR_RNDZ);
      return false;
    }
    const FloatFormat format = operation.operand_format();
    bool has_nan = false;
    for (size_t i = 0; i < arity_of(operation.function); ++i) {
      const Bits size = bits[i] & ones(format.width() - 1);
      has_nan = has_nan || size > format.infinity();
      if (size > format.infinity() && size < format.nan()) flags |= kInvalid;
      const double value =
          operation.is_double ? std::bit_cast<double>(bits[i]) : std::bit_cast<float>(static_cast<uint32_t>(bits[i]));
      mpfr_set_d(operands_[i].get(), value, MPFR_RNDZ);
    }
    return has_nan;
  }

  int apply(FloatFunction function, mpfr_rnd_t mode) {
    auto& [a, b, c] = operands_;
    switch (function) {
      case FloatFunction::Add: return mpfr_add(result_.get(), a.get(), b.get(), mode);
      case FloatFunction::Multiply: return mpfr_mul(result_.get(), a.get(), b.get(), mode);
      case FloatFunction::Divide: return mpfr_div(result_.get(), a.get(), b.get(), mode);
      case FloatFunction::Root: return mpfr_sqrt(result_.get(), a.get(), mode);
      case FloatFunction::Fused: return mpfr_fma(result_.get(), a.get(), b.get(), c.get(), mode);
      default: return mpfr_set(result_.get(), a.get(), mode);
    }
  }

  std::array<Number, 3> operands_;
  Number result_;
};

struct Rounded {
  Bits value = 0;
  Bits flags = 0;
};

bool is_outwards(Rounding rounding, const Exact& exact) {
  return rounding == (exact.is_negative ? Rounding::Down : Rounding::Up);
}
bool is_nearest(Rounding rounding) { return rounding == Rounding::NearestEven || rounding == Rounding::NearestAway; }

/// Rounds off the last `count` digits. `count` is at least one.
Rounded shorten(const Exact& exact, int64_t count, Rounding rounding) {
  constexpr Bits kHalf = sign_bit(kMaxWidth);
  const Bits kept = std::cmp_less(count, kMaxWidth) ? exact.digits >> count : 0;
  const Bits lost = std::cmp_less_equal(count, kMaxWidth) ? exact.digits << (kMaxWidth - count) : 1;
  const bool tie_goes_up = rounding == Rounding::NearestAway || (kept & 1) != 0;
  const bool goes_up =
      is_nearest(rounding) ? lost > kHalf || (lost == kHalf && tie_goes_up) : lost != 0 && is_outwards(rounding, exact);
  return {.value = kept + (goes_up ? 1 : 0), .flags = lost != 0 ? Bits{kInexact} : 0};
}

Rounded magnitude_of(const Exact& exact, FloatFormat format, Rounding rounding) {
  const int64_t spare = kMaxWidth - format.precision;
  const int64_t lowest = 1 - format.bias();
  const int64_t unbounded =
      exact.exponent + static_cast<int64_t>(shorten(exact, spare, rounding).value >> format.precision);
  if (unbounded > format.bias()) {
    const bool is_infinite = is_nearest(rounding) || is_outwards(rounding, exact);
    return {.value = format.infinity() - (is_infinite ? 0 : 1), .flags = kOverflow | kInexact};
  }
  const int64_t exponent = std::max(exact.exponent, lowest);
  Rounded result = shorten(exact, spare + exponent - exact.exponent, rounding);
  // The leading digit, and any carry out of it, add to the exponent.
  result.value += static_cast<Bits>(exponent - lowest) * format.smallest_normal();
  if (result.flags != 0 && unbounded < lowest) result.flags |= kUnderflow;
  return result;
}

Rounded to_float(const Exact& exact, FloatFormat format, Rounding rounding) {
  if (exact.kind == Exact::Kind::NaN) return {.value = format.nan(), .flags = exact.flags};
  Rounded result{.value = exact.kind == Exact::Kind::Infinity ? format.infinity() : 0, .flags = exact.flags};
  if (exact.kind == Exact::Kind::Number) result = magnitude_of(exact, format, rounding);
  if (rounding == Rounding::Down ? exact.is_negative_if_down : exact.is_negative)
    result.value |= sign_bit(format.width());
  return result;
}

Rounded to_integer(const Exact& exact, Rounding rounding) {
  if (exact.kind == Exact::Kind::Zero) return {};
  if (exact.kind != Exact::Kind::Number || std::cmp_greater_equal(exact.exponent, kMaxWidth - 1))
    return {.value = 0, .flags = kInvalid};
  Rounded result = shorten(exact, kMaxWidth - 1 - exact.exponent, rounding);
  if (exact.is_negative) result.value = -result.value;
  return result;
}

}  // namespace

Bits compute_float(Operator how, Bits a, Bits b, Bits c) {
  // One instruction asks for the result and the flags under each rounding, so the last exact result is kept.
  thread_local Calculator calculator;
  thread_local std::array<Bits, 4> question{~Bits{0}};
  thread_local Exact exact;
  const FloatOperation operation = FloatOperation::of(how.detail);
  const std::array asked{a, b, c,
                         FloatOperation{.function = operation.function, .is_double = operation.is_double}.code() + 1};
  if (std::exchange(question, asked) != asked) exact = calculator.run(operation, {a, b, c});
  const Rounded result = operation.function == FloatFunction::ToInteger
                             ? to_integer(exact, operation.rounding)
                             : to_float(exact, operation.result_format(), operation.rounding);
  return how.op == Op::Float ? result.value : result.flags;
}

size_t arity_of(FloatFunction function) {
  if (function == FloatFunction::Fused) return 3;
  return function <= FloatFunction::Divide ? 2 : 1;
}

Term floating(Op op, FloatOperation operation, std::array<Term, 3> operands) {
  const unsigned width = operation.function == FloatFunction::ToInteger ? kMaxWidth : operation.result_format().width();
  return make({.op = op,
               .width = op == Op::Float ? width : kFloatFlags,
               .args = std::move(operands),
               .value = operation.code()});
}

}  // namespace whittle::term
