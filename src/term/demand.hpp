#pragma once

#include "term/term.hpp"

namespace whittle::term {

/// The bits of one operand of a term that the bits `mask` of the term may depend on.
Bits demand_on(const Term& term, size_t operand, Bits mask);

/// Calls `visit(variable, bits)` with the bits of each variable of a small term that its bits `mask` may depend on. A
/// variable comes once for each of its occurrences.
template <typename Visit>
void each_demand(const Term& term, Bits mask, const Visit& visit) {
  mask &= ones(term.width());
  if (mask == 0) return;
  if (term.is(Op::Var)) visit(term, mask);
  for (size_t i = 0; i < term.args().size(); ++i) each_demand(term[i], demand_on(term, i, mask), visit);
}

/// Adds those bits to `demanded`.
inline void add_demands(const Term& term, Bits mask, TermMap<Bits>& demanded) {
  each_demand(term, mask, [&](const Term& variable, Bits bits) { demanded[variable] |= bits; });
}

}  // namespace whittle::term
