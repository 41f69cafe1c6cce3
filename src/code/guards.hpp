#pragma once

#include "code/module.hpp"

namespace whittle::code {

/// The lines that make an assembler stop unless it is given the same `--defsym` as the module was read with. New code
/// may rest on how a condition such as `.ifdef FAST` came out. There are none if no such symbol matters.
std::vector<std::string> symbol_guards(const Module& module);

}  // namespace whittle::code
