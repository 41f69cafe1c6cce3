#pragma once

#include "opt/contest.hpp"

namespace whittle::opt {

/// Fills the contest of one function within a budget: by rescheduling its stretches, by searching for its slices, and
/// by searching for all of it at once. Throws `Unsupported` if it cannot be proved about.
search::Summary improve(OptimizerContext& workshop, BestVersions& contest, const Site& site,
                        const verify::Budget& budget);

}  // namespace whittle::opt
