#pragma once

#include "export/gcc/port.hpp"

namespace whittle::exporter::gcc {

/// How a line is written for GCC. Throws `Unsupported` if it cannot be.
Spelling usual_spelling(const rules::Line& line, const Port& port);

/// Each RTL pattern that GCC may use for a line, with the usual one first.
std::vector<Spelling> all_spellings(const rules::Line& line, const Port& port);

/// The lines that have the usual RTL of this one, itself included. GCC cannot tell them apart: on Thumb-2, `add` of -1
/// and `subs` of 1 are one insn until it is printed.
rules::Lines lines_with_rtl_of(const rules::Line& line, const Port& port);

/// A branch that jumps where this one does not, if it is one.
std::optional<Spelling> reversed(Spelling branch);

}  // namespace whittle::exporter::gcc
