#pragma once

#include "opt/regions/dag.hpp"
#include "sim/cost.hpp"

namespace whittle::opt {

/// The slowest timing that the values at a node allow. A jump is taken.
sim::Figures figures_of(const Dag& dag, const Dag::Node& node, const sim::Model& model);

/// The best code found for a graph: its nodes in an order that avoids stalls and fills the jump's delay slot, with
/// registers, and with as few copies as it takes. The work done is added to `work`.
std::optional<ir::Fragment> schedule(Dag dag, const sim::Model& model, sim::Goal goal, uint64_t& work,
                                     size_t most_orders = SIZE_MAX);

}  // namespace whittle::opt
