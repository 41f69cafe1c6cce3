#pragma once

#include <span>
#include <string>

#include "asm/read/module.hpp"

namespace whittle::assembly {

/// The module's text with `changed` in place of its functions of the same names. An instruction that has the
/// instruction and the `statement` of an old one keeps its text where the order allows; all else that changes is the
/// literals that are no longer loaded, and the notes on lines, frames and variables that would no longer be true. Each
/// function must be writable.
std::string rewrite(const Module& module, std::span<const Function> changed);

/// Throws `Unsupported` if a function cannot take the place of its original: if it has lost a pinned instruction, runs
/// into its data, or has put a label or a literal out of reach.
void check_writable(const Module& module, const Function& changed);

}  // namespace whittle::assembly
