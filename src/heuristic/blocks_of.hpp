#pragma once

#include "analysis/stack.hpp"
#include "ir/blocks.hpp"

/// Analyses of basic blocks that guide the optimizer. No proof rests on them, so a fault here only costs a gain.
namespace whittle::heuristic {

using ir::BlockId;
using ir::Position;
using isa::Reg;
using isa::RegSet;
using term::Bits;
using term::Term;

/// Longer runs of straight code are cut into several blocks, so that changing a block is always quick.
inline constexpr size_t kLongestBlock = 64;

/// A function as basic blocks, with its delay slots folded away. `ir::Layout` turns it back. Throws `Unsupported` if
/// its control flow is not understood.
ir::BlockGraph blocks_of(const ir::Function& function, const analysis::Contract& contract);

}  // namespace whittle::heuristic
