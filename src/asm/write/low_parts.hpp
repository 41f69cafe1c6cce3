#pragma once

#include "asm/read/module.hpp"

namespace whittle::assembly {

/// Where a spec says `elf NAME = 5 "%hi" with 6`, the linker reads the rest of a `%hi`'s addend from a `%lo` of the
/// same symbol, and complains if there is none, even if nothing uses the `%hi`. This throws `Unsupported` if the
/// changed function has such a part of an address without its low part, where the original had both.
void check_low_parts(const Module& module, const Function& original, const Function& changed);

}  // namespace whittle::assembly
