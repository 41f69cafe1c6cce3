#pragma once

#include <span>
#include <string>

#include "asm/read/module.hpp"

namespace whittle::assembly {

/// The module's text with `changed` in place of its functions of the same names. An unchanged instruction that still
/// has its `statement` keeps its text where the order allows. Literals that are no longer loaded are removed, and line,
/// unwind and variable directives are corrected. Each function must pass `check_writable`.
std::string rewrite(const Module& module, std::span<const Function> changed);

/// Throws `Unsupported` if a function cannot take the place of its original: if it has lost a pinned instruction, runs
/// into its data, has put a label or a literal out of reach, or has lost the low part of an address.
void check_writable(const Module& module, const Function& changed);

}  // namespace whittle::assembly
