#pragma once

#include "asm/write/debug/unit.hpp"

namespace whittle::assembly::debug {

/// What the value of a DWARF expression rests on.
struct Dependence {
  RegSet registers;
  bool is_fixed =
      true;  ///< Whether it is the same wherever the program stands, as the address of a static variable is.
};

/// An operation that is not known is taken to rest on everything.
Dependence dependence_of(const Section& section, const Datum& expression, const Unit& unit);

}  // namespace whittle::assembly::debug
