#pragma once

#include "analysis/contract.hpp"
#include "sim/pipeline.hpp"
#include "store/records.hpp"

namespace whittle::batch {

/// A function's listing and costs, with each instruction's cycles and the causes of its stalls. The cycles assume that
/// control falls through from the line above.
store::Code describe(const sim::Model& model, const ir::Function& function, const analysis::Contract& contract);

}  // namespace whittle::batch
