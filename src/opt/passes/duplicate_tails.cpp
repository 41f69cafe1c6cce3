// duplicate-tails: puts a copy of the few instructions that a jump leads to in its place. At the bottom of a loop, that
// copies the loop's test.

#include "opt/passes/motion.hpp"
#include "opt/passes/passes.hpp"

namespace whittle::opt {
namespace {

constexpr size_t kInsnsPerSavedCycle = 3;
constexpr int kMostCopiedBlocks = 4;

void duplicate_tail(Editor& editor, BlockId id) {
  const ir::BlockGraph& graph = editor.graph();
  if (id == ir::kEntry || !graph[id].end.is_goto() || editor.layout().fall_through(id) ||
      editor.layout().is_absorbed(id))
    return;
  const size_t most =
      editor.context.goal == sim::Goal::Speed ? 1 + (kInsnsPerSavedCycle * cycles_lost_by(editor, id)) : 1;
  std::vector<ir::Instruction> code;
  BlockId tail = graph[id].end.next.value_or(id);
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
    std::ranges::copy(code, std::back_inserter(patch.edit(id).body));
    patch.copy_terminator(tail, id);
    editor.propose(std::move(patch));
    return;
  }
}

}  // namespace

void duplicate_tails(Editor& editor) {
  each_block(editor, [&](BlockId id) { duplicate_tail(editor, id); });
}

}  // namespace whittle::opt
