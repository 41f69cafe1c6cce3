#pragma once

#include <span>

#include "ir/literals.hpp"
#include "isa/target.hpp"

namespace whittle::exporter {

inline constexpr const char* kLiftedName = "f";

/// C files whose function `f` does what some instructions do, so that a compiler may make the same code of it. Only the
/// last instruction may be a branch. `results` are the registers that matter afterwards. The files differ in how the
/// values come and go: as arguments, through memory, or on to another function. The plainest comes first:
///
///     unsigned f (unsigned a)
///     {
///       return (a >> 4) & 255;
///     }
///
/// There is none for code that C cannot spell.
std::vector<std::string> lift_to_c(std::span<const isa::Instruction> code, const isa::RegSet& results,
                                   const ir::Literals* literals = nullptr);

}  // namespace whittle::exporter
