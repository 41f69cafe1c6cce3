#pragma once

#include "export/gcc/port.hpp"

namespace whittle::exporter::gcc {

/// How a line is written for GCC. Throws `Unsupported` if it cannot be.
Spelling usual_spelling(const rules::Line& line, const Port& port);

/// Each way in which GCC may have written a line, with the usual one first. What only copies has no modes.
std::vector<Spelling> all_spellings(const rules::Line& line, const Port& port);

/// A branch that jumps where this one does not, if it is one.
std::optional<Spelling> reversed(Spelling branch);

}  // namespace whittle::exporter::gcc
