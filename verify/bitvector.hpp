#pragma once

#include "verify/solver.hpp"

namespace whittle::verify {

/// Asks, in the theory of bit-vectors, whether `truth` can hold. The term must have no Apply.
Query bitvector_query(const Term& truth);

}  // namespace whittle::verify
