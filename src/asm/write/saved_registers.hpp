#pragma once

#include "analysis/cfg.hpp"

namespace whittle::assembly {

using ir::Function;
using isa::Reg;
using isa::RegSet;

/// Where an unwinder could find what a function's caller had in its registers. Offsets count from the stack pointer on
/// entry.
struct Frame {
  bool is_reached = false;
  std::map<Reg, int64_t> pointers;  ///< The registers that point into the stack.
  /// Maps a register to the callee-saved or link register whose entry value it holds.
  std::map<Reg, Reg> holders;
  std::map<int64_t, Reg> slots;  ///< Likewise for the words of the stack in use.

  bool operator==(const Frame&) const = default;
  bool is_unchanged(Reg reg) const { return holders.contains(reg) && holders.at(reg) == reg; }
  /// The slot of each register that has one. Of several, the first that was pushed counts.
  std::map<Reg, int64_t> saves() const;
};

/// The frame before each node.
std::vector<Frame> frames_of(const Function& function, const analysis::Cfg& cfg, const isa::Target& target);

}  // namespace whittle::assembly
