#include "term/facts.hpp"

#include <algorithm>

namespace whittle::term {
namespace {

constexpr Bits kAll = ~Bits{0};

Facts from_bits(Bits zeros, Bits set) { return {.zeros = zeros, .ones = set, .min = 0, .max = kAll}; }
Facts from_range(Bits min, Bits max) { return {.zeros = 0, .ones = 0, .min = min, .max = max}; }
Facts nothing() { return from_range(0, kAll); }
Facts decided(bool always, bool never) { return from_range(always ? 1 : 0, never ? 0 : 1); }
unsigned low_zeros(const Facts& facts) { return static_cast<unsigned>(std::countr_one(facts.zeros)); }

/// Lets the known bits narrow the bounds, and the bounds add known bits.
Facts tighten(Facts facts, unsigned width) {
  const Bits mask = ones(width);
  facts.ones &= mask;
  facts.min = std::max(facts.min, facts.ones);
  facts.max = std::min(facts.max, ~facts.zeros & mask);
  const Bits shared = ~ones(static_cast<unsigned>(std::bit_width(facts.min ^ facts.max)));
  facts.zeros = (facts.zeros | (shared & ~facts.min)) & mask;
  facts.ones |= shared & facts.min;
  return facts;
}

Facts of_sum(const Facts& a, const Facts& b, Bits mask) {
  // A carry is known where the smallest and the largest possible operands agree on it.
  const Bits smallest = a.ones + b.ones;
  const Bits largest = ~a.zeros + ~b.zeros;
  const Bits known = (a.zeros | a.ones) & (b.zeros | b.ones) & ~(smallest ^ largest);
  Facts sum = from_bits(known & ~smallest, known & smallest);
  if (a.max <= mask - b.max) {
    sum.min = a.min + b.min;
    sum.max = a.max + b.max;
  }
  return sum;
}

Facts of_difference(const Facts& a, const Facts& b) {
  Facts difference = a.min >= b.max ? from_range(a.min - b.max, a.max - b.min) : nothing();
  difference.zeros = ones(std::min(low_zeros(a), low_zeros(b)));
  return difference;
}

Facts of_product(const Facts& a, const Facts& b, Bits mask) {
  Facts product = b.max == 0 || a.max <= mask / b.max ? from_range(a.min * b.min, a.max * b.max) : nothing();
  product.zeros = ones(low_zeros(a) + low_zeros(b));
  return product;
}

Facts of_shift(const Shape& shape, const Facts& a, const Facts& amount) {
  const Bits mask = ones(shape.width);
  const auto shift = [&](Bits bits, Bits by) { return compute(shape.how(), bits, by, 0); };
  Facts result = nothing();
  if (shape.op == Op::LShr) result = from_range(shift(a.min, amount.max), shift(a.max, amount.min));
  if (shape.op == Op::Shl && amount.max < shape.width && a.max <= mask >> amount.max) {
    result = from_range(a.min << amount.min, a.max << amount.max);
  }
  if (amount.min == amount.max) {
    result.zeros = ~shift(~a.zeros & mask, amount.min);
    result.ones = shift(a.ones, amount.min);
  }
  return result;
}

/// For operators that only move bits about: what may be set, and what must be, move along.
Facts of_rearrangement(const Shape& shape, const Facts& a, const Facts& b) {
  const auto possible = [&](size_t i, const Facts& facts) {
    return shape.args[i] ? ~facts.zeros & ones(shape.args[i].width()) : 0;
  };
  Facts result =
      from_bits(~compute(shape.how(), possible(0, a), possible(1, b), 0), compute(shape.how(), a.ones, b.ones, 0));
  const bool keeps_order = shape.op != Op::Extract || (a.max >> shape.value) <= ones(shape.width);
  if (keeps_order) {
    result.min = compute(shape.how(), a.min, b.min, 0);
    result.max = compute(shape.how(), a.max, b.max, 0);
  }
  return result;
}

Facts of_signed_less(const Facts& a, const Facts& b, unsigned width) {
  const auto bounds = [&](const Facts& facts) {
    const bool one_sign = ((facts.min ^ facts.max) & sign_bit(width)) == 0;
    return one_sign ? std::pair(as_signed(facts.min, width), as_signed(facts.max, width))
                    : std::pair(as_signed(sign_bit(width), width), as_signed(sign_bit(width) - 1, width));
  };
  return decided(bounds(a).second < bounds(b).first, bounds(a).first >= bounds(b).second);
}

Facts of_operator(const Shape& shape, const Facts& a, const Facts& b, const Facts& c) {
  const Bits mask = ones(shape.width);
  switch (shape.op) {
    case Op::Not: return {.zeros = a.ones, .ones = a.zeros, .min = mask - a.max, .max = mask - a.min};
    case Op::And: return {.zeros = a.zeros | b.zeros, .ones = a.ones & b.ones, .min = 0, .max = std::min(a.max, b.max)};
    case Op::Or:
      return {.zeros = a.zeros & b.zeros, .ones = a.ones | b.ones, .min = std::max(a.min, b.min), .max = kAll};
    case Op::Xor: return from_bits((a.zeros & b.zeros) | (a.ones & b.ones), (a.zeros & b.ones) | (a.ones & b.zeros));
    case Op::Add: return of_sum(a, b, mask);
    case Op::Sub: return of_difference(a, b);
    case Op::Mul: return of_product(a, b, mask);
    case Op::MulHigh: return from_range(compute(shape.how(), a.min, b.min, 0), compute(shape.how(), a.max, b.max, 0));
    case Op::UDiv: return b.min == 0 ? nothing() : from_range(a.min / b.max, a.max / b.min);
    case Op::URem: return from_range(0, b.min == 0 ? a.max : std::min(a.max, b.max - 1));
    case Op::Shl:
    case Op::LShr:
    case Op::AShr:
    case Op::Rotr: return of_shift(shape, a, b);
    case Op::Eq:
      return decided(false, ((a.zeros & b.ones) | (a.ones & b.zeros)) != 0 || a.max < b.min || b.max < a.min);
    case Op::Ult: return decided(a.max < b.min, a.min >= b.max);
    case Op::Slt: return of_signed_less(a, b, shape.args[0].width());
    case Op::Ite:
      return {.zeros = b.zeros & c.zeros,
              .ones = b.ones & c.ones,
              .min = std::min(b.min, c.min),
              .max = std::max(b.max, c.max)};
    case Op::Concat:
    case Op::Extract:
    case Op::ZExt:
    case Op::SExt: return of_rearrangement(shape, a, b);
    case Op::Clz: return from_range(compute(shape.how(), a.max, 0, 0), compute(shape.how(), a.min, 0, 0));
    case Op::Ctz:
    case Op::Popcount: return from_range(0, shape.width);
    default: return nothing();
  }
}

/// A lower bound on the copies of the sign in an operator's result, from those in its operands. It may be zero or less.
int sign_bits_of_operator(const Shape& shape) {
  const auto& [a, b, c] = shape.args;
  const auto of = [](const Term& operand) { return static_cast<int>(operand.sign_bits()); };
  const auto width = static_cast<int>(shape.width);
  switch (shape.op) {
    case Op::Not: return of(a);
    case Op::And:
    case Op::Or:
    case Op::Xor: return std::min(of(a), of(b));
    case Op::Add:
    case Op::Sub: return std::min(of(a), of(b)) - 1;
    case Op::Ite: return std::min(of(b), of(c));
    case Op::Shl: return of(a) - static_cast<int>(std::min<Bits>(b.facts().max, width));
    case Op::AShr: return of(a) + static_cast<int>(std::min<Bits>(b.facts().min, width));
    case Op::SExt: return of(a) + width - static_cast<int>(a.width());
    case Op::Extract: return of(a) + width + static_cast<int>(shape.value) - static_cast<int>(a.width());
    default: return 1;
  }
}

}  // namespace

unsigned infer_sign_bits(const Shape& shape, const Facts& facts) {
  const auto leading = [&](Bits known) { return std::countl_one(known << (kMaxWidth - shape.width)); };
  const int most = std::max({1, leading(facts.zeros), leading(facts.ones), sign_bits_of_operator(shape)});
  return std::min(static_cast<unsigned>(most), shape.width);
}

Facts infer_facts(const Shape& shape) {
  if (shape.op == Op::Const) return tighten(from_range(shape.value, shape.value), shape.width);
  if (shape.op == Op::Var || shape.op == Op::Apply) return tighten(nothing(), shape.width);
  std::array<Facts, 3> operands{};
  for (size_t i = 0; i < shape.arity(); ++i) operands[i] = shape.args[i].facts();
  const auto& [a, b, c] = operands;
  if (std::ranges::all_of(operands, [](const Facts& facts) { return facts.min == facts.max; })) {
    const Bits value = compute(shape.how(), a.min, b.min, c.min);
    return tighten(from_range(value, value), shape.width);
  }
  return tighten(of_operator(shape, a, b, c), shape.width);
}

}  // namespace whittle::term
