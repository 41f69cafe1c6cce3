#pragma once

#include "opt/contest.hpp"

namespace whittle::opt {

/// Searches for new code for a region of `base`, and enters what is found in the contest. For the whole function,
/// runners-up count too. Its work is added to the contest's.
search::Summary explore(OptimizerContext& workshop, BestVersions& contest, const ir::Function& base,
                        const Region& region, search::Options options);

/// The same for code that was found for a like region.
void retry(OptimizerContext& workshop, BestVersions& contest, const ir::Function& base, const Region& region,
           const search::Candidate& candidate, const search::Options& options);

/// The same by working code out, where the region is all about constants.
void derive(OptimizerContext& workshop, BestVersions& contest, const ir::Function& base, const Region& region,
            search::Options options);

/// The same by a stochastic search, which starts from the code that there is: for a whole function `best`, if given.
void roam(OptimizerContext& workshop, BestVersions& contest, const ir::Function& base, const Region& region,
          const Graph* best, const search::Options& options);

}  // namespace whittle::opt
