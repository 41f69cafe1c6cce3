#pragma once

#include "asm/read/module.hpp"

namespace whittle::assembly {

/// The lines that make an assembler stop unless it is given the same `--defsym` as the module was read with. New code
/// may rest on how a condition such as `.ifdef FAST` came out. There are none if no such symbol matters.
std::vector<std::string> symbol_guards(const Module& module);

}  // namespace whittle::assembly
