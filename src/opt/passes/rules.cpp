// rules: puts the replacements of peephole rules in place of their matches.

#include "opt/passes/passes.hpp"

namespace whittle::opt {
namespace {

/// Proposes the best match among the instructions from `first` to `last - 1`, which may end with the block's branch.
bool apply_best_rule(Editor& editor, BlockId id, size_t first, size_t last) {
  const ir::Block& block = editor.graph()[id];
  std::vector<ir::Instruction> insns;
  rules::Block run{.fixed = editor.context.special_registers()};
  for (size_t index = first; index < last; ++index) {
    const Position at{.block = id, .index = index};
    insns.push_back(index < block.body.size() ? editor.layout().shortest(at) : block[index]);
    run.live_after.push_back(editor.analyses().liveness().after(at) | run.fixed);
  }
  run.insns = insns;
  for (const rules::Match& match : editor.context.shared.matcher.matches(run)) {
    std::vector<ir::Instruction> old;
    old.reserve(match.window.insns.size());
    for (const size_t index : match.window.insns) old.push_back(insns[index]);
    std::vector<ir::Instruction> code = ir::in_place_of(old, match.code);
    ir::Patch patch = editor.patch();
    ir::Block& edited = patch.edit(id);
    if (match.rule->has_branch()) {
      edited.end.jump = std::move(code.back());
      code.pop_back();
    }
    for (const size_t own : std::views::reverse(match.window.insns)) {
      auto place = edited.body.begin() + static_cast<ptrdiff_t>(first + own);
      if (first + own < block.body.size()) place = edited.body.erase(place);
      if (own == match.window.place) edited.body.insert(place, code.begin(), code.end());
    }
    if (editor.propose(std::move(patch), {.rule = match.rule})) return true;
  }
  return false;
}

bool apply_one_rule(Editor& editor, BlockId id) {
  const ir::Block& block = editor.graph()[id];
  const size_t end = block.body.size() + (block.end.is_fork() ? 1 : 0);
  for (size_t first = 0, last = 0; first < end; first = ++last) {
    while (last < end && (last == block.body.size() || FunctionAnalyses::is_plain(block[last]))) ++last;
    if (last > first && apply_best_rule(editor, id, first, last)) return true;
  }
  return false;
}

}  // namespace

void apply_rules(Editor& editor) {
  each_block(editor, [&](BlockId id) {
    while (!editor.is_spent() && apply_one_rule(editor, id)) continue;
  });
}

}  // namespace whittle::opt
