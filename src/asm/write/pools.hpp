#pragma once

#include "asm/write/placement.hpp"

namespace whittle::assembly {

/// A function without the literals, and the words of a pool under one label, that it has stopped loading.
struct Pruned {
  Function function;         ///< Its loads are aimed at where their words now lie.
  std::set<size_t> dropped;  ///< The statements of what went.
};
Pruned prune_literals(const Module& module, const Function& changed);

/// Gives a function that has new literals a pool for them, at its end. Throws `Unsupported` if it cannot have them.
void place_new_literals(const Module& module, const Function& original, const Function& changed, Placement& placement);

/// Throws `Unsupported` if the address of a word in a pool could stay in a register. The word would be no literal then.
void check_literal_addresses(const Function& changed);

}  // namespace whittle::assembly
