#pragma once

#include "term/term.hpp"

/// Terms as sums. For a 1-bit term, logical negation counts as adding one.
namespace whittle::verify::lockstep {

using term::Bits;
using term::Term;

/// A term as a base, which is null for a constant, plus a number.
std::pair<Term, Bits> split_offset(const Term& value);
Term plus(const Term& value, Bits offset);
/// `a - b`, with the addends cancelled that both have.
Term difference(const Term& a, const Term& b);

}  // namespace whittle::verify::lockstep
