#pragma once

#include "ir/function.hpp"

namespace whittle::verify {

/// Proofs take `g + 1` for one more than `g`. Where a pointer to code carries the processor's state, that may be wrong:
/// if `g` is a Thumb function, the linker sets bit 0 of both, and `adr r0, g` may lack that bit.
///
/// This gives a symbol that the two functions name in more than one of those three ways, unless it is known to be data.
std::optional<std::string> ambiguous_pointer(const ir::Function& original, const ir::Function& replacement);

}  // namespace whittle::verify
