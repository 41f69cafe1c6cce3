// dead-stores: drops the stores to private slots that nothing loads any more, and then the frame of a leaf function
// that has no more use for one.

#include "opt/passes/frame_slots.hpp"
#include "opt/passes/passes.hpp"

namespace whittle::opt {
namespace {

/// The moves of the stack pointer, if they are all that the function does with it.
ir::Patch without_frame(const Editor& editor) {
  const Reg stack = editor.context.abi.stack_pointer;
  ir::Patch patch = editor.patch();
  std::vector<Position> moves;
  for (const BlockId id : editor.analyses().flow().order()) {
    const ir::Block& block = editor.graph()[id];
    for (size_t index = 0; index < block.size(); ++index) {
      const isa::Effect& effect = *block[index].effect;
      if (effect.target && index < block.body.size()) return patch;
      if (!effect.reads[stack] && !effect.written[stack]) continue;
      if (!FunctionAnalyses::is_plain(block[index]) || effect.touches_memory() || effect.written != RegSet().set(stack))
        return patch;
      moves.push_back({.block = id, .index = index});
    }
  }
  for (const Position at : moves) patch.erase(at);
  return patch;
}

}  // namespace

void remove_dead_stores(Editor& editor) {
  std::set<Position> dead;
  for (const FrameSlot& slot : frame_slots(editor)) {
    if (editor.is_spent()) break;
    const SlotLiveness live = liveness_of(editor, slot, !editor.analyses().survives_calls(slot.offset));
    for (const Position store : slot.stores) {
      if (!live.is_live_after(store) && is_lone_access(editor.graph()[store])) dead.insert(store);
    }
  }
  // From the last to the first, so that the positions of the others stay right.
  for (const Position store : std::views::reverse(dead)) {
    ir::Patch patch = editor.patch();
    patch.erase(store);
    editor.propose(std::move(patch));
  }
  editor.propose(without_frame(editor));
}

}  // namespace whittle::opt
