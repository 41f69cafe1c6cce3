#pragma once

#include "opt/region.hpp"
#include "verify/behaviour.hpp"

namespace whittle::opt {

/// The slices of a stretch: sets of nodes, adjacent or not, that feed one another and have few inputs and outputs. They
/// may hold loads, stores and the closing branch. Small ones come first, since they are settled in a moment.
std::vector<Region> slices_of(const Stretch& stretch, verify::MemoryRule memory);

/// All of a stretch as one slice, if it can be one.
std::optional<Region> slice_of_all(const Stretch& stretch);

/// The slices that are too large for the enumerator: each group of nodes that only compute and that feed one another.
std::vector<Region> wide_slices_of(const Stretch& stretch);

}  // namespace whittle::opt
