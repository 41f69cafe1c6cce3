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

/// The edits to a module's DWARF or stabs that remove each variable location which may no longer be true. A debugger
/// then reports the variable as optimized out. Throws `Unsupported` if the debug information cannot be read.
Replacements withdraw_locations(const Module& module, std::span<const Rewritten> changed);

}  // namespace whittle::assembly::debug
