// unroll-loops: runs two iterations of a short loop for each branch back.

#include "opt/passes/motion.hpp"
#include "opt/passes/passes.hpp"
#include "support/text.hpp"

namespace whittle::opt {
namespace {

/// A loop is unrolled if its branch back loses one cycle for at most so many of its instructions.
constexpr size_t kInsnsPerLostCycle = 12;

/// The blocks from `head` down to `latch`, if they are few, have no call and no other loop, and are not yet unrolled.
std::vector<BlockId> simple_iteration(const Editor& editor, BlockId head, BlockId latch) {
  const ir::BlockGraph& graph = editor.graph();
  const size_t most = kInsnsPerLostCycle * cycles_lost_by(editor, graph[latch].end);
  std::set<std::pair<size_t, const isa::Form*>> seen;
  std::vector<BlockId> blocks;
  for (std::optional<BlockId> id = head; id && blocks.size() <= most; id = graph.below(*id)) {
    const ir::Block& block = graph[*id];
    const auto is_new = [&](const ir::Instruction& insn) {
      return !insn.effect->target && seen.emplace(insn.statement, insn.instruction.form).second;
    };
    const auto goes_back = [&](BlockId to) { return to != head && (to == id || contains(blocks, to)); };
    if (!is_movable(block) || !std::ranges::all_of(block.body, is_new) || seen.size() > most + 1 ||
        std::ranges::any_of(block.end.successors(), goes_back))
      return {};
    blocks.push_back(*id);
    if (id == latch) return seen.empty() ? std::vector<BlockId>() : blocks;
  }
  return {};
}

void unroll(Editor& editor, BlockId latch) {
  const ir::BlockGraph& graph = editor.graph();
  const ir::Terminator& end = graph[latch].end;
  if (!end.is_fork() || !end.taken || !end.next || editor.frequency(latch) <= 0) return;
  const BlockId back = editor.layout().fall_through(latch) == end.taken ? *end.next : *end.taken;
  const bool is_lent = editor.layout().is_absorbed(back);
  const BlockId head = is_lent ? graph[back].end.next.value_or(back) : back;
  const std::vector<BlockId> blocks = simple_iteration(editor, head, latch);
  if (blocks.empty()) return;

  // The copy goes below the latch, which then falls into it and branches out of the loop.
  ir::Patch patch = editor.patch();
  std::map<BlockId, BlockId> copies;
  BlockId last = latch;
  for (const BlockId id : blocks)
    last = copies[id] = patch.add_below(last, {.body = graph[id].body, .end = graph[id].end});
  for (const BlockId id : blocks) {
    for (const BlockId to : graph[id].end.successors()) {
      if (to != head && copies.contains(to)) patch.redirect(copies.at(id), to, copies.at(to));
    }
  }
  patch.redirect(latch, back, copies.at(head));
  if (end.slot != ir::Terminator::SlotSource::Body) {
    // The copy keeps the blocks that lend the delay slot. The first iteration gets its own, on the way to the copy.
    ir::Terminator& first = patch.edit(latch).end;
    const std::optional<ir::Instruction> plain =
        editor.context.info.annulling(graph[latch][graph[latch].body.size()], false);
    first.jump = plain ? editor.context.info.inverse(*plain) : plain;
    if (!first.jump || !is_lent) return;
    first.next = patch.add_below(latch, {.body = graph[back].body, .end = ir::Terminator::to(copies.at(head))});
    first.taken = end.next;
    if (end.slot == ir::Terminator::SlotSource::Taken) first.slot = ir::Terminator::SlotSource::Body;
    if (end.slot == ir::Terminator::SlotSource::Both)
      first.taken = patch.add_below(latch, {.body = graph[*end.next].body, .end = graph[*end.next].end});
  }
  editor.propose(std::move(patch));
}

}  // namespace

void unroll_loops(Editor& editor) {
  // The copy has a branch of its own.
  if (editor.context.settings.constant_time) return;
  each_block(editor, [&](BlockId id) { unroll(editor, id); });
}

}  // namespace whittle::opt
