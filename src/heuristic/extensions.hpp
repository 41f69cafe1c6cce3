#pragma once

#include "heuristic/liveness.hpp"

namespace whittle::heuristic {

/// For each block, the registers that hold a sign-extended value on entry, from the width of the ABI's `sign_extends`.
/// On a 64-bit machine, an `int` that counts a loop's iterations is one. All sets are empty if the ABI has no such
/// width.
ir::PerBlock<RegSet> sign_extended_registers(const ir::BlockGraph& graph, const FlowGraph<BlockId>& flow,
                                             const analysis::Contract& contract);

}  // namespace whittle::heuristic
