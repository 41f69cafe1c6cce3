#pragma once

#include <optional>

#include "term/term.hpp"

namespace whittle::term {

/// The value of a term that is the same for all values of its variables, such as `(x & 0xff00) + (x & ~0xff00) - x`.
///
/// A value that it gives is proved: each bit of the term is built as a binary decision diagram, in which a constant has
/// only one form. It gives nothing if the term varies, and also if the term is too large, divides, counts bits or
/// multiplies two variables. It suits the sums and masks of addresses, for which Z3 would be too slow.
std::optional<Bits> constant_value(const Term& term);

struct Satisfiability {
  std::optional<bool> can_hold{};  ///< Nothing if the diagrams could not tell.
  TermMap<Bits> model{};           ///< If it can: values for which it does. A variable that is left out is zero.
  size_t steps = 0;
};
/// Decides with decision diagrams whether a 1-bit term is satisfiable, in at most `most_steps` operations on them.
Satisfiability satisfy(const Term& truth, size_t most_steps);

/// Whether `constant_value` shows that two terms are always equal.
inline bool are_always_equal(const Term& a, const Term& b) { return constant_value(a ^ b) == Bits{0}; }

}  // namespace whittle::term
