#pragma once

#include <vector>

#include "term/term.hpp"

/// Splits a claim about floats into small ones. A solver can compare single operations, but not whole computations.
namespace whittle::verify {

using term::Term;

bool has_floats(const Term& root);

/// Splits `truth` by rounding mode, where narrow variables select that. `truth` is satisfiable exactly if one of the
/// cases is, and a model of a case is one of `truth`.
std::vector<Term> rounding_cases(const Term& truth);

/// If all float operations in `root` round alike: a term that is the same whichever way that is. Otherwise null.
Term without_rounding(const Term& root);

/// A float operation, and an earlier term that has the same value on every sample.
struct CandidatePair {
  Term later;
  Term earlier;

  /// The same for the exceptions that they raise. The terms are null unless both are operations.
  CandidatePair flags() const;
  /// Conditions of which any one, if unsatisfiable, proves the two equal. In the first, the operands that they share
  /// are abstracted to variables.
  std::vector<Term> differences() const;
};

/// The candidate pairs of `root`, by depth. An operation's value is included even if `root` uses only its flags.
std::vector<CandidatePair> candidate_pairs_in(const Term& root);

}  // namespace whittle::verify
