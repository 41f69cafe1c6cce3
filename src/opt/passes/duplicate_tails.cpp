// duplicate-tails: puts a copy of the few instructions that a jump leads to in its place. At the bottom of a loop, that
// copies the loop's test.

#include "opt/passes/motion.hpp"
#include "opt/passes/passes.hpp"

namespace whittle::opt {
namespace {

constexpr size_t kInsnsPerSavedCycle = 3;
constexpr int kMostCopiedBlocks = 4;

/// Where the plain jump at the end of a block leads, if it needs one: for a goto, or after a branch that falls into
/// neither successor.
std::optional<BlockId> jump_target(const Editor& editor, BlockId id) {
  const ir::Terminator& end = editor.graph()[id].end;
  if (id == ir::kEntry || editor.layout().fall_through(id) || editor.layout().is_absorbed(id)) return std::nullopt;
  if (end.is_goto()) return end.next;
  if (!end.is_fork() || end.slot != ir::Terminator::SlotSource::Body || end.next == end.taken) return std::nullopt;
  return editor.layout().inverse_branch(id) ? end.taken : end.next;
}

void duplicate_tail(Editor& editor, BlockId id) {
  const ir::BlockGraph& graph = editor.graph();
  const std::optional<BlockId> target = jump_target(editor, id);
  if (!target) return;
  const ir::Terminator jump = graph[id].end.is_goto() ? graph[id].end : ir::Terminator::to(*target);
  const size_t most =
      editor.context.goal == sim::Goal::Speed ? 1 + (kInsnsPerSavedCycle * cycles_lost_by(editor, jump)) : 1;
  std::vector<ir::Instruction> code;
  BlockId tail = *target;
  for (int count = 0; count < kMostCopiedBlocks; ++count) {
    const ir::Block& block = graph[tail];
    // A delay slot comes with its jump.
    const size_t free = !block.body.empty() && block.body.back().was_in_slot ? 1 : 0;
    if (tail == id || !is_movable(block) || plain_start(block, block.body.size()) > 0 ||
        code.size() + block.body.size() > most + free)
      return;
    std::ranges::copy(block.body, std::back_inserter(code));
    if (block.end.is_goto() && editor.layout().fall_through(tail)) {
      tail = block.end.next.value_or(tail);
      continue;
    }
    if (block.end.is_fork() && editor.context.settings.constant_time && graph.predecessors(tail).size() > 1) return;
    ir::Patch patch = editor.patch();
    const BlockId copy = graph[id].end.is_goto() ? id : patch.add_below(id, {.end = jump});
    if (copy != id) patch.redirect(id, *target, copy);
    std::ranges::copy(code, std::back_inserter(patch.edit(copy).body));
    patch.copy_terminator(tail, copy);
    editor.propose(std::move(patch));
    return;
  }
}

}  // namespace

void duplicate_tails(Editor& editor) {
  each_block(editor, [&](BlockId id) { duplicate_tail(editor, id); });
}

}  // namespace whittle::opt
