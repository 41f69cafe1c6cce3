#pragma once

#include "export/gcc/port.hpp"

namespace whittle::exporter::gcc {

/// The registers that a line reads and writes, as in `rules::Argument`. Wired and hidden ones are left out.
struct Footprint {
  std::vector<Term> reads;
  std::vector<Term> writes;
  bool touches_memory = false;
};

/// Throws `Unsupported` if the line uses a register that the port does not number, or is no single `set`.
Footprint footprint_of(const rules::Line& line, const Port& port);

/// A register as an operand: a wired one is its number.
Rtl operand_rtl(const isa::Isa& isa, const Term& index, const std::string& mode);

/// The RTL that follows from what a line does. Throws `Unsupported` if none does.
Rtl derive_rtl(const rules::Line& line, const Port& port);

}  // namespace whittle::exporter::gcc
