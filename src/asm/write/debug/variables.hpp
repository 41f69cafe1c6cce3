#pragma once

#include <span>

#include "asm/write/debug/data.hpp"
#include "asm/write/placement.hpp"

namespace whittle::assembly::debug {

/// A changed function as it is written out.
struct Rewritten {
  const Function* function = nullptr;
  const Placement* placement = nullptr;
};

/// What must change in the DWARF or the stabs of a module so that they give no place for a variable that may no longer
/// be true. Such a place is taken away, and a debugger then says that the variable is optimized out. Throws
/// `Unsupported` if they cannot be read.
Replacements withdraw_locations(const Module& module, std::span<const Rewritten> changed);

}  // namespace whittle::assembly::debug
