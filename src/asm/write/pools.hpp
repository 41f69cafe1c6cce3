#pragma once

#include "asm/read/module.hpp"

namespace whittle::assembly {

/// A function without the literals, and the words of a pool under one label, that it has stopped loading.
struct Pruned {
  Function function;         ///< Its loads are aimed at where their words now lie.
  std::set<size_t> dropped;  ///< The statements of what went.
};
Pruned prune_literals(const Module& module, const Function& changed);

}  // namespace whittle::assembly
