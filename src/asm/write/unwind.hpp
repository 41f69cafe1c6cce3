#pragma once

#include "asm/write/placement.hpp"

namespace whittle::assembly {

/// The edits to the directives, such as `.cfi_offset`, that describe a function's frame to unwinders and debuggers.
struct UnwindEdits {
  std::map<size_t, std::vector<std::string>> replaced;    ///< By statement, the lines that take its place.
  std::map<size_t, std::vector<std::string>> after_insn;  ///< By instruction, the lines that follow it.
};

/// Keeps the directives that are as true of the new code as they were of the old, and regenerates the others from the
/// new code. Throws `Unsupported` if it cannot.
UnwindEdits update_unwind_directives(const Module& module, const Function& original, const Function& changed,
                                     const Placement& placement);

/// Whether a function has unwind directives that describe all of it at once, and the instructions that build its frame
/// have changed.
bool may_invalidate_unwind_directives(const Module& module, const Function& original, const Function& changed,
                                      const Placement& placement);

}  // namespace whittle::assembly
