#pragma once

#include "opt/graph.hpp"
#include "sim/cost.hpp"

namespace whittle::opt {

/// The slowest timing that the values at a node allow. A jump is taken.
sim::Figures figures_of(const Graph& graph, const Graph::Node& node, const sim::Model& model);

/// The best code found for a graph: its nodes in an order that avoids stalls and fills the jump's delay slot, with
/// registers, and with as few copies as it takes. The work done is added to `work`.
std::optional<ir::Fragment> schedule(Graph graph, const sim::Model& model, sim::Goal goal, uint64_t& work);

}  // namespace whittle::opt
