// hoist-common: moves an instruction that both successors of a branch start with to before the branch.

#include "opt/passes/motion.hpp"
#include "opt/passes/passes.hpp"

namespace whittle::opt {
namespace {

/// The plain instructions at the start of a block that only the branch leads to, last first.
std::vector<Position> head_of(const ir::BlockGraph& graph, BlockId id) {
  std::vector<Position> head;
  for (size_t index = 0;
       graph.has_one_predecessor(id) && index < graph[id].body.size() && FunctionAnalyses::is_plain(graph[id][index]);
       ++index)
    head.push_back({.block = id, .index = index});
  std::ranges::reverse(head);
  return head;
}

/// The last place in a block that an instruction of one of its successors can move to.
std::optional<size_t> place_above(const Editor& editor, BlockId id, Position from) {
  const FunctionAnalyses& analyses = editor.analyses();
  const ir::Block& block = editor.graph()[id];
  const ir::Instruction& insn = editor.graph()[from];
  const isa::Effect& effect = *insn.effect;
  // Flags that it sets in passing do no harm above the compare that the branch goes by.
  const RegSet dead = effect.written & ~analyses.liveness().after(from);
  const auto passes = [&](const ir::Instruction& other) {
    const isa::Effect& theirs = *other.effect;
    return analyses.commute(insn, other, dead) ||
           (!theirs.touches_memory() &&
            ((effect.reads & theirs.written) | (effect.written & ~dead & (theirs.reads | theirs.written))).none());
  };
  for (size_t place = block.size(), start = plain_start(block, block.body.size()); place-- > start;) {
    if (!passes(block[place])) break;
    if ((dead & analyses.liveness().before({.block = id, .index = place})).none()) return place;
  }
  return std::nullopt;
}

bool hoist_one(Editor& editor, BlockId id) {
  const ir::BlockGraph& graph = editor.graph();
  const ir::Terminator& end = graph[id].end;
  if (!end.is_fork() || !end.next || !end.taken || end.slot == ir::Terminator::SlotSource::Both) return false;
  const auto twins = CommonEnds(editor, head_of(graph, *end.next), head_of(graph, *end.taken)).take();
  const std::optional<size_t> place = twins ? place_above(editor, id, twins->second) : std::nullopt;
  if (!twins || !place) return false;
  ir::Patch patch = editor.patch();
  ir::Block& block = patch.edit(id);
  block.body.insert(block.body.begin() + static_cast<ptrdiff_t>(*place), graph[twins->second]);
  if (twins->second.index == 0) block.end.slot = ir::Terminator::SlotSource::Body;
  patch.erase(twins->first);
  patch.erase(twins->second);
  return editor.propose(std::move(patch));
}

}  // namespace

void hoist_common_code(Editor& editor) {
  each_block(editor, [&](BlockId id) {
    while (hoist_one(editor, id)) continue;
  });
}

}  // namespace whittle::opt
