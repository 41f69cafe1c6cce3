#pragma once

#include <functional>

#include "analysis/liveness.hpp"

namespace whittle::rules {

using isa::RegSet;

/// Instructions of a function that run one after the other, and that may be rewritten and moved. A branch is the last,
/// without its delay slot.
struct Block {
  size_t first = 0;
  std::span<const ir::Instruction> insns;
  std::vector<RegSet> live_after;        ///< For each instruction.
  RegSet fixed;                          ///< An instruction that writes one of these is never part of a window.
  std::optional<term::Bits> distance{};  ///< From its branch to the label, where that is known.
};

/// Splits a function into blocks. They exclude instructions that must keep their text or position, and the nodes that
/// `can_edit` refuses.
std::vector<Block> blocks_of(const ir::Function& function, const analysis::Cfg& cfg, const analysis::Liveness& liveness,
                             const analysis::Contract& contract, const std::function<bool(size_t)>& can_edit = {});

/// How far apart the first and the last instruction of a window may be.
inline constexpr size_t kWidestWindow = 10;

/// Instructions of a block that can be brought together, since the others between them can all go before them, or all
/// after.
struct Window {
  std::vector<size_t> insns;  ///< Counted from the block's first.
  size_t place = 0;           ///< The position at which they are brought together.
  RegSet live{};              ///< The registers live after them, once they are adjacent.
};

/// The ways to make `insns` adjacent: none, one or two.
std::vector<Window> windows_of(const Block& block, const std::vector<size_t>& insns);

}  // namespace whittle::rules
