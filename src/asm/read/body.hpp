#pragma once

#include "asm/read/module.hpp"

namespace whittle::assembly {

/// Gives a function whose statements are known its instructions, labels and entries, and says what stands in the way of
/// changing it. The module's references and literals must have been read.
void read_body(const Module& module, Function& function);

}  // namespace whittle::assembly
