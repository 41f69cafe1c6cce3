#pragma once

#include "opt/gain.hpp"
#include "sim/cost.hpp"
#include "store/records.hpp"

namespace whittle::batch {

/// The gains of one function as a store keeps them. Those that save nothing by the goal are left out.
std::vector<store::Gain> describe(std::span<const opt::Gain> gains, sim::Goal goal, const isa::Abi& abi);

}  // namespace whittle::batch
