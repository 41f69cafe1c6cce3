#pragma once

#include <optional>

#include "analysis/contract.hpp"
#include "sim/pipeline.hpp"

namespace whittle::sim {

/// The mean cycles of a function in the simulator, over seeded arguments that are the same for every version of it.
/// There is no figure if the function calls out, if its path or timing depends on what the simulator cannot compute, or
/// if none of its runs returns.
std::optional<double> measure(const Model& model, const ir::Function& function, const analysis::Contract& contract);

}  // namespace whittle::sim
