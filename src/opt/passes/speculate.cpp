// speculate: runs one arm of a branch before the branch, where that is harmless and saves the arm's jump. So
// `if (c) x = 1; else x = 2;` becomes `x = 1; if (!c) x = 2;`.

#include "opt/passes/motion.hpp"
#include "opt/passes/passes.hpp"

namespace whittle::opt {
namespace {

constexpr size_t kLongestSpeculatedArm = 12;

/// Where in a block the code of an arm can stand without harm to the other arm, if anywhere.
std::optional<size_t> place_for(const Editor& editor, BlockId id, std::span<const ir::Instruction> code, BlockId join) {
  const ir::Block& block = editor.graph()[id];
  const heuristic::Liveness& liveness = editor.analyses().liveness();
  RegSet written;
  for (const ir::Instruction& insn : code) written |= insn.effect->written;
  const auto can_cross = [&](const isa::Effect& other) {
    return (other.written & written & liveness.on_entry(join)).none() &&
           std::ranges::all_of(code, [&](const ir::Instruction& insn) {
             return (insn.effect->reads & other.written).none() &&
                    (!other.touches_memory() || !insn.effect->touches_memory());
           });
  };
  const size_t start = plain_start(block, block.body.size());
  for (size_t place = block.body.size();; --place) {
    if ((written & liveness.before({.block = id, .index = place})).none()) return place;
    if (place == start || !can_cross(*block[place - 1].effect)) return std::nullopt;
  }
}

bool speculate(Editor& editor, BlockId id, BlockId arm, BlockId other) {
  const ir::BlockGraph& graph = editor.graph();
  const ir::Block& code = graph[arm];
  const BlockId join = code.end.next.value_or(other);
  const auto is_pure = [&](const ir::Instruction& insn) { return editor.analyses().is_pure(insn); };
  if (!code.end.is_goto() || join == other || !graph.has_one_predecessor(arm) || code.body.empty() ||
      code.body.size() > kLongestSpeculatedArm || !std::ranges::all_of(code.body, is_pure))
    return false;
  const std::optional<size_t> place = place_for(editor, id, code.body, join);
  if (!place) return false;
  ir::Patch patch = editor.patch();
  ir::Block& block = patch.edit(id);
  block.body.insert(block.body.begin() + static_cast<ptrdiff_t>(*place), code.body.begin(), code.body.end());
  if (block.end.taken == arm) block.end.slot = ir::Terminator::SlotSource::Body;
  patch.redirect(id, arm, join);
  return editor.propose(std::move(patch));
}

}  // namespace

void speculate_arms(Editor& editor) {
  each_block(editor, [&](BlockId id) {
    const ir::Terminator& end = editor.graph()[id].end;
    if (end.is_fork() && end.next && end.taken && !speculate(editor, id, *end.next, *end.taken))
      speculate(editor, id, *end.taken, *end.next);
  });
}

}  // namespace whittle::opt
