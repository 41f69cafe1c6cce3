#pragma once

#include "rules/rule.hpp"

/// From compiled code to rules, and from rules to compilers.
namespace whittle::mine {

using isa::Reg;
using isa::RegSet;
using term::Bits;
using term::Term;

using Instructions = std::vector<isa::Instruction>;

/// A concrete rewrite: `after` may replace `before`, with exactly these registers and immediates.
struct Rewrite {
  Instructions before;
  Instructions after{};
  RegSet dead{};
};

}  // namespace whittle::mine
