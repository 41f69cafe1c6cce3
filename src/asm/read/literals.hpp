#pragma once

#include "asm/read/module.hpp"

namespace whittle::assembly {

/// Finds the literals of a module whose lines and references have been read.
ir::Literals read_literals(const Module& module);

}  // namespace whittle::assembly
