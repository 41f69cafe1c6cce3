#pragma once

#include "verify/solver.hpp"

/// Words as polynomials over the integers. This is what decides multiplication and division, on which bit-vector
/// solvers founder. Terms must have no Apply.
namespace whittle::verify {

/// Asks, in linear integer arithmetic, whether `truth` can hold. "No" is a proof. A model must be replayed.
Query integer_query(const Term& truth);

/// An equal term, in which subterms that have one polynomial are one subterm.
Term merge_equal_subterms(const Term& root);

}  // namespace whittle::verify
