#pragma once

#include "code/contract.hpp"
#include "opt/graph.hpp"

namespace whittle::opt {

/// Steps `first` to `last - 1` of a function, and a graph that may be scheduled in their place.
struct Stretch {
  size_t first = 0;
  size_t last = 0;
  Graph graph;
};

/// The parts of a function that can be rewritten by themselves: its blocks, cut at barriers, at unwind directives, and
/// before a jump whose delay slot is not the jump's alone.
std::vector<Stretch> stretches_of(const code::Module& module, const code::Function& function,
                                  const code::Contract& contract);

}  // namespace whittle::opt
