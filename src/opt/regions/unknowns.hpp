#pragma once

#include "search/constants/derive.hpp"
#include "verify/prover.hpp"

namespace whittle::opt {

/// Solves for unknowns by asking the prover to show that nothing does: its counterexample is the solution.
search::Solver solver_with(verify::Prover& prover, const Deadline& deadline);

}  // namespace whittle::opt
