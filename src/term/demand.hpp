#pragma once

#include "term/term.hpp"

namespace whittle::term {

/// Adds to `demanded` the bits of each variable of a small term that the bits `mask` of the term may depend on.
void add_demands(const Term& term, Bits mask, TermMap<Bits>& demanded);

}  // namespace whittle::term
