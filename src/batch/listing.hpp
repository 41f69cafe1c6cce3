#pragma once

#include "analysis/contract.hpp"
#include "sim/pipeline.hpp"
#include "store/records.hpp"

namespace whittle::batch {

/// A function's listing and costs, with the cycles of each instruction and their causes. Those are for control that
/// comes from the line above.
store::Code describe(const sim::Model& model, const ir::Function& function, const analysis::Contract& contract);

}  // namespace whittle::batch
