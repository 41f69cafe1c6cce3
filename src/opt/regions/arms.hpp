#pragma once

#include "opt/regions/dag.hpp"
#include "search/problem.hpp"

/// The search puts only the last step of an arm under its test, and has the others run in any case. These put more
/// there.
namespace whittle::opt {

/// The candidate in which each guarded step shares its test and its register with the step whose value only it reads:
///
///     t = x - 1; if (c) x = t << 2      becomes      if (c) { x = x - 1; x = x << 2 }
///
/// That saves a copy where instructions work in place. There is none if no step is like that. `inputs` is the number of
/// the candidate's inputs.
std::optional<search::Candidate> with_arms_in_place(const search::Candidate& candidate, size_t inputs);

/// Moves behind each branch of a graph the nodes that only its arm needs, so that they are skipped with it. Says
/// whether there are any.
bool sink_into_arms(Dag& dag);

}  // namespace whittle::opt
