#pragma once

#include "analysis/contract.hpp"
#include "asm/read/module.hpp"
#include "sim/pipeline.hpp"
#include "store/records.hpp"

namespace whittle::batch {

/// A function's listing and costs, with each instruction's cycles and the causes of its stalls. The cycles assume that
/// control falls through from the line above.
store::Code describe(const sim::Model& model, const assembly::Module& module, const ir::Function& function,
                     const analysis::Contract& contract);

/// An instruction's text, bytes and role.
store::Line line_of(const ir::Instruction& insn, const isa::Abi& abi);

}  // namespace whittle::batch
