#pragma once

#include "asm/write/placement.hpp"

namespace whittle::assembly {

/// Throws `Unsupported` if, laid out as `placement` says, a branch or a load of the changed function cannot reach its
/// label, or an entry of a table cannot hold its distance, where those of the original could.
void check_reach(const Module& module, const Function& original, const Function& changed, const Placement& placement);

/// Throws `Unsupported` if new code would move data after the function to another place within a word.
void check_later_data(const Module& module, const Function& original, const Function& changed,
                      const Placement& placement);

}  // namespace whittle::assembly
