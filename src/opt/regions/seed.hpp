#pragma once

#include "opt/context.hpp"
#include "opt/regions/region.hpp"

namespace whittle::opt {

/// Candidates for a region from which a stochastic search may start. They are likely to be right, but are not tested.
///
/// The first is the code that there is: a slice's own nodes, or for a whole function `best`, if that is given. The
/// others, for a whole function, are lowered from what it computes, unless it is a black box.
/// That serves where the code has branches or a frame.
std::vector<search::Candidate> seeds_for(const OptimizerContext& context, const Region& region, const Dag* best,
                                         uint64_t& work);

}  // namespace whittle::opt
