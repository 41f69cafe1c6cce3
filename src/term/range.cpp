#include "term/range.hpp"

#include "term/walk.hpp"

namespace whittle::term {
namespace {

Range by_facts(const Term& term) {
  if (term.is(Op::SExt)) {
    const unsigned width = term[0].width();
    return {.low = like(term, -sign_bit(width)), .span = like(term, ones(width))};
  }
  return {.low = like(term, term.facts().min), .span = like(term, term.facts().max - term.facts().min)};
}

/// A bound on the magnitude of a factor.
struct Magnitude {
  Term most;
  unsigned bits = 0;      ///< `most` is never above 2 to this power.
  bool is_below = false;  ///< Nor ever equal to it.
  bool is_signed = false;
};

Magnitude magnitude_of(const Term& factor, const Term& unknown) {
  const bool is_signed = factor.is(Op::SExt);
  const unsigned bits = is_signed ? factor[0].width() - 1 : static_cast<unsigned>(std::bit_width(factor.facts().max));
  if (mentions(factor, unknown)) return {.most = like(factor, ones(bits) + 1), .bits = bits, .is_signed = is_signed};
  return {.most = is_signed ? zext(magnitude(factor[0]), factor.width()) : factor,
          .bits = bits,
          .is_below = !is_signed,
          .is_signed = is_signed};
}

Range of_product(const Term& product, const Term& unknown) {
  const Magnitude a = magnitude_of(product[0], unknown);
  const Magnitude b = magnitude_of(product[1], unknown);
  const bool may_be_negative = (a.is_signed || b.is_signed) && product[0] != product[1];
  // The span must fit in the product's width.
  const unsigned bits = a.bits + b.bits + (may_be_negative ? 1 : 0) + (a.is_below || b.is_below ? 0 : 1);
  if (bits > product.width() || std::max(a.bits, b.bits) == product.width()) return by_facts(product);
  const Term most = a.most * b.most;
  return may_be_negative ? Range{.low = -most, .span = most + most} : Range{.low = like(product, 0), .span = most};
}

Range of_slice(const Term& slice, const Range& whole) {
  if (whole.is_everything()) return by_facts(slice);
  const auto low = static_cast<unsigned>(slice.value());
  // The bits below the slice may carry into it.
  const Term span = (whole.span >> like(whole.span, low)) + like(whole.span, low > 0 ? 1 : 0);
  const Term all = like(slice, ~Bits{0});
  return {.low = extract(whole.low, low, slice.width()),
          .span = ite(ult(span, zext(all, span.width())), extract(span, 0, slice.width()), all)};
}

}  // namespace

Range Range::operator+(const Range& other) const {
  const Term all = like(span, ~Bits{0});
  const Term sum = span + other.span;
  const bool is_all = is_everything() || other.is_everything();
  return {.low = low + other.low, .span = is_all ? all : ite(ult(sum, span), all, sum)};
}

Range range_of(const Term& term, const Term& unknown) {
  if (!mentions(term, unknown)) return {.low = term, .span = like(term, 0)};
  const auto of = [&](size_t operand) { return range_of(term[operand], unknown); };
  switch (term.op()) {
    case Op::Add: return of(0) + of(1);
    case Op::Sub: return of(0) + -of(1);
    case Op::Mul: return of_product(term, unknown);
    case Op::MulHigh:
      // It is never above either factor.
      for (const Term& factor : term.args()) {
        if (!mentions(factor, unknown)) return {.low = like(term, 0), .span = factor};
      }
      return by_facts(term);
    case Op::Extract: return of_slice(term, of(0));
    default: return by_facts(term);
  }
}

}  // namespace whittle::term
