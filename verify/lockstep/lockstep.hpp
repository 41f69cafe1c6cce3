#pragma once

#include "verify/lockstep/query_cache.hpp"
#include "verify/lockstep/runner.hpp"

/// A proof by simulation, in time that grows with the length of the functions and not with the number of their paths.
///
/// Each function is executed symbolically up to a *stop*: a branch or an observable event. There the two must agree,
/// though one may take a branch alone. The first pair of stops after a join in either is a *cut point*, where an
/// invariant covers all arriving states. If a back edge brings a state that the invariant does not admit, the invariant
/// is widened and all work since is redone.
namespace whittle::verify::lockstep {

/// The caches that are shared by all proofs against the same original.
struct ProofContext {
  ProofContext(Prover& prover, const isa::Abi& abi) : semantics(abi), queries(prover) {}

  SemanticsCache semantics;
  Variables variables;
  QueryCache queries;
};

/// The answer is never a refutation. `ProofContext::queries` must have been given its budget.
Answer prove(ProofContext& context, const Analysis& original, const Analysis& replacement, const Term& assumption,
             Depth depth);

}  // namespace whittle::verify::lockstep
