#pragma once

#include "term/term.hpp"

namespace whittle::term {

/// The values from `low` to `low + span`, which may wrap around: -2 to 3 has the span 5.
struct Range {
  Term low;
  Term span;

  bool is_everything() const { return span.is_ones(); }
  Term holds(const Term& value) const { return ~ult(span, value - low); }
  Range operator-() const { return {.low = -(low + span), .span = span}; }
  Range operator+(const Range& other) const;
};

/// A range that holds a term whatever the variable `unknown` is, in terms of the other variables. The product of a
/// halfword and `y` is in the range of `-32768 * |y|` to `32768 * |y|`.
Range range_of(const Term& term, const Term& unknown);

inline Term magnitude(const Term& x) { return ite(sign_of(x), -x, x); }

}  // namespace whittle::term
