#pragma once

#include "opt/region.hpp"

namespace whittle::opt {

/// The regions that hold a branch and all that lies between it and where its ways meet, if that only computes. They
/// take in more and more of what comes before the branch.
std::vector<Region> diamonds_at(const Survey& survey, size_t fork);

}  // namespace whittle::opt
