#pragma once

#include "term/term.hpp"

namespace whittle::term {

/// The bits of one operand of a term that the bits `mask` of the term may depend on.
Bits demand_on(const Term& term, size_t operand, Bits mask);

/// Adds to `demanded` the bits of each variable of a small term that the bits `mask` of the term may depend on.
void add_demands(const Term& term, Bits mask, TermMap<Bits>& demanded);

}  // namespace whittle::term
