#pragma once

#include "opt/editor.hpp"

namespace whittle::opt {

/// Some private bytes of the frame that the function stores to, and the instructions that touch them.
struct FrameSlot {
  int64_t offset = 0;
  unsigned bytes = 0;
  std::vector<Position> readers{};  ///< Its loads, and all barriers and inline assembly, which may read any slot.
  std::set<Position> stores{};      ///< Those of just these bytes.
  bool is_partial = false;          ///< Whether an access takes other bytes too, or only some, or has a condition.
};

std::vector<FrameSlot> frame_slots(const Editor& editor);

/// Where a slot may yet be loaded.
struct SlotLiveness {
  /// For each block, the ranges of indices, first and one past the last, after which it may.
  std::map<BlockId, std::vector<std::pair<size_t, size_t>>> ranges;
  bool crosses_call = false;

  bool is_live_after(Position at) const;
};
/// With `calls_read`, a callee may load it too.
SlotLiveness liveness_of(Editor& editor, const FrameSlot& slot, bool calls_read);

/// Whether an instruction makes one access, does nothing else, and may go.
bool is_lone_access(const ir::Instruction& insn);

}  // namespace whittle::opt
