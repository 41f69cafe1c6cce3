// merge-blocks: joins a block with the one that it falls into, if nothing else leads there, and removes loops that can
// no longer be reached. That changes no code, but lets other passes see further.

#include "opt/passes/passes.hpp"

namespace whittle::opt {
namespace {

bool merge_with_next(Editor& editor, BlockId id) {
  const ir::BlockGraph& graph = editor.graph();
  const ir::Block& block = graph[id];
  const BlockId next = block.end.next.value_or(id);
  // An instruction in the delay slot of a branch before the block has a block of its own, to keep it first.
  if (id == ir::kEntry || !block.end.is_goto() || graph.below(id) != next || !graph.has_one_predecessor(next) ||
      editor.layout().lends_first(id) || block.body.size() + graph[next].body.size() > heuristic::kLongestBlock)
    return false;
  ir::Patch patch = editor.patch();
  ir::Block& merged = patch.edit(id);
  std::ranges::copy(graph[next].body, std::back_inserter(merged.body));
  merged.end = graph[next].end;
  return editor.propose(std::move(patch));
}

/// Sends the edges into an empty block on to the block that it falls into.
void skip_if_empty(Editor& editor, BlockId id) {
  const ir::BlockGraph& graph = editor.graph();
  const ir::Block& block = graph[id];
  if (!block.body.empty() || block.is_named || !block.end.is_goto() || graph.below(id) != block.end.next) return;
  ir::Patch patch = editor.patch();
  for (const BlockId from : graph.predecessors(id)) {
    if (graph[from].end.is_frozen()) return;
    patch.redirect(from, id, block.end.next.value_or(id));
  }
  // Jumps to the block's label can then stay as they are written.
  std::ranges::copy(block.labels, std::back_inserter(patch.edit(block.end.next.value_or(id)).labels));
  editor.propose(std::move(patch));
}

}  // namespace

void merge_blocks(Editor& editor) {
  const ir::BlockGraph& graph = editor.graph();
  ir::Patch sweep = editor.patch();
  for (const BlockId id : graph.in_order()) {
    if (!editor.analyses().flow().is_reached(id) && !graph[id].is_named) sweep.edit(id) = {};
  }
  editor.propose(std::move(sweep));
  each_block(editor, [&](BlockId id) {
    while (merge_with_next(editor, id)) continue;
    skip_if_empty(editor, id);
  });
}

}  // namespace whittle::opt
