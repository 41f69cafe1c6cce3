#pragma once

#include "code/analysis/contract.hpp"
#include "sim/pipeline.hpp"
#include "store/records.hpp"

namespace whittle::batch {

/// A function's listing and costs, with the cycles of each instruction and their causes. Those are for control that
/// comes from the line above.
store::Code describe(const sim::Model& model, const code::Function& function, const code::Contract& contract);

}  // namespace whittle::batch
