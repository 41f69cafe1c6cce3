#pragma once

#include "opt/regions/region.hpp"

namespace whittle::opt {

/// The region's graph with `candidate` in place of its nodes. There is none if it does not make each access once, or if
/// a step that works in place would have to keep another value where it does not run.
std::optional<Dag> splice(const Region& region, const search::Candidate& candidate);

}  // namespace whittle::opt
