// promote-slots: keeps the word of a private slot in a register that is free for as long as the slot is live.

#include "opt/passes/frame_slots.hpp"
#include "opt/passes/passes.hpp"

namespace whittle::opt {
namespace {

/// The registers that hold something else, or may be changed, while a slot is live.
RegSet busy_during(const Editor& editor, const SlotLiveness& live) {
  RegSet busy = RegSet().set(editor.context.abi.link);
  for (const auto& [id, ranges] : live.ranges) {
    for (const auto& [first, last] : ranges) {
      for (Position at{.block = id, .index = first}; at.index < last; ++at.index) {
        busy |= editor.analyses().liveness().after(at) | editor.graph()[at].effect->written;
        if (at.index < editor.graph()[id].body.size()) busy |= editor.analyses().unsafe_across(editor.graph()[at]);
      }
    }
  }
  return busy;
}

/// Puts a copy to or from `home` in place of an access. Says whether it could.
bool replace_by_copy(const Editor& editor, Position at, Reg home, ir::Patch& patch) {
  const ir::Instruction& insn = editor.graph()[at];
  if (!is_lone_access(insn)) return false;
  const isa::Access& access = insn.effect->accesses[0];
  const std::optional<Reg> reg =
      access.is_store ? editor.context.isa.register_of(access.value) : insn.effect->writes[0].first;
  if (reg == home) patch.erase(at);
  if (!reg || reg == home) return reg.has_value();
  const std::optional<isa::Instruction> copy = editor.context.info.copy(
      access.is_store ? home : *reg, access.is_store ? *reg : home, editor.analyses().liveness().after(at));
  if (copy) patch.replace(at, {*copy, insn.statement});
  return copy.has_value();
}

bool promote(Editor& editor, const FrameSlot& slot) {
  if (slot.is_partial || slot.bytes * 8 != editor.context.isa.word || slot.readers.empty()) return false;
  const SlotLiveness live = liveness_of(editor, slot, !editor.analyses().survives_calls(slot.offset));
  const auto is_read = [&](Position store) { return live.is_live_after(store); };
  if ((live.crosses_call || live.ranges != liveness_of(editor, slot, false).ranges) &&
      !editor.analyses().survives_calls(slot.offset))
    return false;
  if (!std::ranges::all_of(slot.stores, is_read)) return false;
  const RegSet busy = busy_during(editor, live);
  for (const Reg home : editor.analyses().spare_like(editor.context.abi.stack_pointer)) {
    ir::Patch patch = editor.patch();
    const auto replace = [&](Position at) { return replace_by_copy(editor, at, home, patch); };
    if (!busy[home] && std::ranges::all_of(slot.stores, replace) && std::ranges::all_of(slot.readers, replace))
      return editor.propose(std::move(patch));
  }
  return false;
}

}  // namespace

void promote_slots(Editor& editor) {
  std::set<int64_t> tried;
  // A promotion moves instructions, so the slots are found anew after each.
  for (bool has_changed = true; std::exchange(has_changed, false) && !editor.is_spent();) {
    std::vector<FrameSlot> slots = frame_slots(editor);
    editor.context.work += budgets::price::kSlotLiveness * editor.analyses().size();
    std::ranges::stable_sort(slots, std::greater(), [&](const FrameSlot& slot) {
      double runs = 0;
      for (const Position load : slot.readers) runs += editor.frequency(load.block);
      return runs;
    });
    has_changed = std::ranges::any_of(slots, [&](const FrameSlot& slot) {
      return !editor.is_spent() && tried.insert(slot.offset).second && promote(editor, slot);
    });
  }
}

}  // namespace whittle::opt
