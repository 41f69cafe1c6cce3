#pragma once

#include "analysis/contract.hpp"
#include "verify/prover.hpp"

namespace whittle::opt {

/// The function with `Instruction::is_deliberate` set on each instruction that is there for its own sake, and those
/// instructions pinned:
///
/// - a nop outside a delay slot, and a loop that only takes time;
/// - the instructions from a load-reserved to its store-conditional, with the loop that retries them;
/// - what sets a frame pointer that the compiler keeps, and each `Instruction::is_fixed`.
///
/// Without a compiler's facts, also:
///
/// - all instructions from the access before a nop, or before a branch to the next line, up to the access after it;
/// - an instruction that clears a register, if the zero is overwritten unread;
/// - a branch or a trap whose outcome is decided already, as with a check against glitches, and its block up to there.
///
/// The prover then accepts only replacements that run the same instructions on the same operands, so no pass need know
/// of this.
ir::Function with_deliberate_insns(ir::Function function, const analysis::Contract& contract, verify::Prover& prover);

}  // namespace whittle::opt
