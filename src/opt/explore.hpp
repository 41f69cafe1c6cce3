#pragma once

#include "opt/contest.hpp"

namespace whittle::opt {

/// Searches for new code for a region of `base`, and enters what is found in the contest. For the whole function,
/// runners-up count too. Its work is added to the contest's.
search::Summary explore(Workshop& workshop, Contest& contest, const code::Function& base, const Region& region,
                        search::Options options);

}  // namespace whittle::opt
