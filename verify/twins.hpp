#pragma once

#include <vector>

#include "term/term.hpp"

/// Taking a claim about floats apart. A solver can compare one operation with another, but not whole computations.
namespace whittle::verify {

using term::Term;

bool has_floats(const Term& root);

/// Truths of which one can hold just if `truth` can, with an input that will do for it too. If narrow variables choose
/// among roundings, each case has one value for them.
std::vector<Term> rounding_cases(const Term& truth);

/// If all float operations in `root` round alike: a term that is the same whichever way that is. Otherwise null.
Term without_rounding(const Term& root);

/// A float operation, and an earlier term that has the same value on every sample.
struct Twins {
  Term later;
  Term earlier;

  /// The same for the exceptions that they raise. The terms are null unless both are operations.
  Twins flags() const;
  /// Truths, each of which shows that the two are equal if it cannot hold. In the first, the operands that they share
  /// are variables, which hides how those were computed.
  std::vector<Term> differences() const;
};

/// In order of their depth. The value of an operation counts as a part of `root` if only its flags are.
std::vector<Twins> twins_in(const Term& root);

}  // namespace whittle::verify
