#pragma once

#include "code/module.hpp"

namespace whittle::toolchain {

/// The callee-saved registers that may be the homes of global variables, which callees read and change. Assembly
/// declares no such thing, but a compiler saves every other register of that kind before it uses it.
isa::RegSet likely_register_variables(const code::Module& module);

}  // namespace whittle::toolchain
