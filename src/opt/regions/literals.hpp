#pragma once

#include "opt/regions/dag.hpp"

namespace whittle::opt {

/// For each literal that a graph loads into a register that the search cannot compute in, such as a float's: the
/// graphs that instead build an integer, and move or convert it there.
std::vector<Dag> with_literals_built(const Dag& dag, const isa::Abi& abi);

}  // namespace whittle::opt
