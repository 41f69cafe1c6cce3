#pragma once

#include "opt/graph.hpp"
#include "opt/survey.hpp"

namespace whittle::opt {

/// Instructions `first` to `last - 1` of a function, and a graph that may be scheduled in their place.
struct Stretch {
  size_t first = 0;
  size_t last = 0;
  Graph graph;
};

/// The parts of a function that can be rewritten by themselves, each as its first instruction and one past its last:
/// its blocks, cut at barriers and before a jump whose delay slot is not the jump's alone.
std::vector<std::pair<size_t, size_t>> parts_of(const Survey& survey);

Stretch stretch_of(const Survey& survey, size_t first, size_t last);

}  // namespace whittle::opt
