#pragma once

#include "opt/regions/region.hpp"
#include "sim/cost.hpp"

namespace whittle::opt {

/// The region's graph with `candidate` in place of its nodes. There is none if it does not make each access once, or if
/// a step that works in place would have to keep another value where it does not run.
std::optional<Dag> splice(const Region& region, const search::Candidate& candidate);

/// The same for each way to arrange the candidate that may be cheaper: with the operands of commutative steps swapped,
/// and with more of its steps behind a branch.
std::vector<Dag> splices_of(const sim::Model& model, const Region& region, const search::Candidate& candidate);

}  // namespace whittle::opt
