#pragma once

#include "verify/lockstep/query_cache.hpp"
#include "verify/lockstep/runner.hpp"

/// A proof by simulation, in time that grows with the length of the functions and not with the number of their paths.
///
/// Each function runs on terms until it comes to a branch or to something that the outside sees. There the two must
/// agree; but one may take a branch alone. The first pair of such stops after a join in either is a *cut point*, where
/// all arrivals are summed up in an invariant. If one comes back that the invariant does not admit, that is widened,
/// and all work since is done again.
namespace whittle::verify::lockstep {

/// What is kept from one proof to the next about the same original.
struct Workbench {
  Workbench(Prover& prover, const isa::Abi& abi) : semantics(abi), queries(prover) {}

  SemanticsCache semantics;
  Variables variables;
  QueryCache queries;
};

/// The answer is never a refutation. `Workbench::queries` must have been given its budget.
Answer prove(Workbench& bench, const Analysis& original, const Analysis& replacement, const Term& assumption,
             Depth depth);

}  // namespace whittle::verify::lockstep
