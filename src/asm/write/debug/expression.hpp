#pragma once

#include "asm/write/debug/unit.hpp"

namespace whittle::assembly::debug {

/// What the value of a DWARF expression depends on.
struct Dependence {
  RegSet registers;
  bool is_fixed = true;  ///< Whether it is the same at every PC, as the address of a static variable is.
};

/// An unknown operation is assumed to depend on everything.
Dependence dependence_of(const Section& section, const Datum& expression, const Unit& unit);

}  // namespace whittle::assembly::debug
