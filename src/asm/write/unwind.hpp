#pragma once

#include "asm/write/placement.hpp"

namespace whittle::assembly {

/// What must change in the notes that describe a function's frame to unwinders and debuggers.
struct UnwindEdits {
  std::map<size_t, std::vector<std::string>> replaced;    ///< By statement, the lines that take its place.
  std::map<size_t, std::vector<std::string>> after_insn;  ///< By instruction, the lines that follow it.
};

/// Notes that are as true of the new code as they were of the old are left alone, and the others are made anew from
/// what the new code does. Throws `Unsupported` if they cannot be.
UnwindEdits mend_unwind_notes(const Module& module, const Function& original, const Function& changed,
                              const Placement& placement);

/// Whether the notes of a function hold for all of it at once, and the instructions that make its frame have changed.
bool may_defy_unwind_notes(const Module& module, const Function& original, const Function& changed,
                           const Placement& placement);

}  // namespace whittle::assembly
