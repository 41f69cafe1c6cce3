#pragma once

#include "isa/instruction.hpp"

namespace whittle::isa {

/// An instruction that no entry of the spec describes. Its terms are over each `Register::value` and symbols.
struct Sketch {
  std::string text;  ///< What it is printed as.
  unsigned bytes = 0;
  bool is_barrier = false;
  Term target{};  ///< Null if it never jumps.
  Term jumps{};   ///< When it does; null for always.
  std::vector<std::pair<Reg, Term>> writes{};
  RegSet spoils{};  ///< The registers that it clobbers with unknown values.
};

/// The instruction of a sketch, which has no operands and no encoding. Equal sketches give equal instructions.
Instruction invent(const Isa& isa, const Sketch& sketch);

}  // namespace whittle::isa
