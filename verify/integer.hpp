#pragma once

#include "verify/solver.hpp"

/// Encodes words as polynomials over the integers. This decides multiplication and division, which are too hard for
/// bit-vector solvers. Terms must have no Apply.
namespace whittle::verify {

/// Asks, in linear integer arithmetic, whether `truth` can hold. "No" is a proof. A model must be replayed.
Query integer_query(const Term& truth);

/// An equivalent term, in which subterms with the same polynomial are merged into one.
Term merge_equal_subterms(const Term& root);

}  // namespace whittle::verify
