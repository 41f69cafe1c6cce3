#pragma once

#include "term/term.hpp"

namespace whittle::term {

/// "The bits under `mask` are those of `value`." Other bits of `value` mean nothing.
struct Demand {
  Demand(Term bits, Term under) : value(std::move(bits)), mask(std::move(under)) {}

  Term value;
  Term mask;
};

struct Inverse {
  Demand demand;    ///< What the unknown must satisfy. It is necessary, but need not be sufficient.
  Term impossible;  ///< A 1-bit term. Where it holds, no value of the unknown meets the demand.
};

/// Propagates a demand on `term` back to the variable `unknown`: `x + y` is `v` only if `x` is `v - y`. The result is
/// in terms of the demand and of the other variables. An invertible operator passes a full mask on; one that loses bits
/// passes on those that it keeps.
Inverse invert(const Term& term, const Term& unknown, const Demand& demand);

/// What holds if one of two inverses does.
Inverse either(const Inverse& a, const Inverse& b);

inline Demand exactly(const Term& value) { return {value, like(value, ~Bits{0})}; }

}  // namespace whittle::term
