#include "opt/passes/frame_slots.hpp"

namespace whittle::opt {
namespace {

struct FrameAccess {
  Position at;
  const isa::Access* access;
  int64_t offset;
};

struct FrameUses {
  std::vector<FrameAccess> accesses;
  std::vector<Position> barriers;  ///< The instructions that see the whole frame.
};

FrameUses frame_uses(const Editor& editor) {
  FrameUses uses;
  for (const BlockId id : editor.analyses().flow().order()) {
    for (Position at{.block = id}; editor.graph().contains(id) && at.index < editor.graph()[id].size(); ++at.index) {
      const ir::Instruction& insn = editor.graph()[at];
      if (insn.effect->sees_whole_frame()) uses.barriers.push_back(at);
      for (size_t i = 0; i < insn.frame_offsets.size(); ++i) {
        if (const std::optional<int64_t> offset = editor.analyses().slot_of(insn, i))
          uses.accesses.push_back({.at = at, .access = &insn.effect->accesses[i], .offset = *offset});
      }
    }
  }
  return uses;
}

}  // namespace

std::vector<FrameSlot> frame_slots(const Editor& editor) {
  constexpr int64_t kWidest = term::kMaxWidth / 8;
  const auto [accesses, barriers] = frame_uses(editor);
  std::map<std::pair<int64_t, unsigned>, FrameSlot> slots;
  for (const auto& [at, access, offset] : accesses) {
    if (!access->is_store) continue;
    const FrameSlot slot{.offset = offset, .bytes = access->bytes()};
    const auto [known, is_new] = slots.try_emplace({slot.offset, slot.bytes}, slot);
    if (is_new) known->second.readers = barriers;
    known->second.stores.insert(at);
  }
  for (const auto& [at, access, offset] : accesses) {
    const auto nearby = std::ranges::subrange(slots.lower_bound({offset - kWidest, 0}),
                                              slots.lower_bound({offset + access->bytes(), 0}));
    for (auto& [key, slot] : nearby) {
      if (slot.offset + slot.bytes <= offset) continue;
      if (!access->is_store) slot.readers.push_back(at);
      slot.is_partial =
          slot.is_partial || slot.offset != offset || slot.bytes != access->bytes() || !access->guard.is_ones();
    }
  }
  std::vector<FrameSlot> list;
  list.reserve(slots.size());
  for (auto& [key, slot] : slots) list.push_back(std::move(slot));
  return list;
}

bool SlotLiveness::is_live_after(Position at) const {
  const auto found = ranges.find(at.block);
  const auto holds = [&](const auto& range) { return range.first <= at.index && at.index < range.second; };
  return found != ranges.end() && std::ranges::any_of(found->second, holds);
}

SlotLiveness liveness_of(Editor& editor, const FrameSlot& slot, bool calls_read) {
  const ir::BlockGraph& graph = editor.graph();
  std::vector<Position> pending = slot.readers;
  for (const BlockId id : calls_read ? editor.analyses().flow().order() : std::vector<BlockId>()) {
    for (Position at{.block = id}; graph.contains(id) && at.index < graph[id].body.size(); ++at.index) {
      if (graph[at].effect->target) pending.push_back(at);
    }
  }
  SlotLiveness live;
  std::set<BlockId> entered;
  while (!pending.empty()) {
    const Position read = pending.back();
    pending.pop_back();
    const ir::Block& block = graph[read.block];
    Position at = read;
    bool is_overwritten = false;
    while (at.index > 0 && !is_overwritten) {
      --at.index;
      is_overwritten =
          !block[at.index].frame_offsets.empty() && slot.stores.contains(at) && !block[at.index].effect->predicate;
      live.crosses_call = live.crosses_call || (at.index < block.body.size() && block[at.index].effect->target);
    }
    live.ranges[read.block].emplace_back(at.index, read.index);
    editor.context.work += budgets::price::kSlotLiveness * (1 + read.index - at.index);
    if (is_overwritten || !entered.insert(read.block).second) continue;
    for (const BlockId from : graph.predecessors(read.block))
      pending.push_back({.block = from, .index = graph[from].size()});
  }
  return live;
}

bool is_lone_access(const ir::Instruction& insn) {
  const isa::Effect& effect = *insn.effect;
  return FunctionAnalyses::is_plain(insn) && effect.accesses.size() == 1 &&
         effect.writes.size() == (effect.accesses[0].is_store ? 0U : 1U);
}

}  // namespace whittle::opt
