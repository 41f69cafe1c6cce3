#pragma once

#include "asm/read/module.hpp"

namespace whittle::assembly {

/// Reads the instructions, labels and entries of a function from its statements, and records any reason why it cannot
/// be changed. The module's references and literals must have been read.
void read_body(const Module& module, Function& function);

}  // namespace whittle::assembly
