#pragma once

#include "code/analysis/contract.hpp"
#include "verify/prover.hpp"

namespace whittle::opt {

/// The function with `Step::is_deliberate` set on each step that is there for its own sake, and those steps pinned:
///
/// - a nop outside a delay slot, and a loop that only takes time;
/// - the steps from a load-reserved to its store-conditional, with the loop that retries them;
/// - what sets a frame pointer that the compiler keeps, and each `Step::is_fixed`.
///
/// Without a compiler's facts, also:
///
/// - all steps from the access before a nop, or before a branch to the next line, up to the access after it;
/// - a step that clears a register, if the zero is overwritten unread;
/// - a branch or a trap whose outcome is decided already, as with a check against glitches, and its block up to there.
///
/// The prover then accepts only replacements that run the same steps on the same operands, so no pass need know of
/// this.
code::Function with_deliberate_steps(code::Function function, const code::Contract& contract, verify::Prover& prover);

}  // namespace whittle::opt
