#include "opt/tidy/passes.hpp"

namespace whittle::opt {
namespace {

Change change_for(const Survey& survey, const rules::Block& block, const rules::Match& match) {
  Change change;
  for (const size_t own : match.window.insns) {
    const size_t insn = block.first + own;
    Edit& edit = change.emplace_back(Edit{.first = insn, .last = survey.end_of(insn), .rule = match.rule});
    if (own != match.window.place) continue;
    for (const isa::Instruction& instruction : match.code)
      edit.code.push_back({.insn = {instruction, survey[insn].statement}});
    if (!match.rule->has_branch()) continue;
    edit.code.back().target = survey.cfg[insn].target;
    edit.code.back().insn.probability = survey[insn].probability;
    append(edit.code, copy_of(survey, insn + 1, edit.last));
  }
  return change;
}

}  // namespace

Changes apply_rules(const Survey& survey) {
  const auto can_edit = [&](size_t node) { return survey.is_plain(node) || survey.is_fork(node); };
  Changes changes;
  for (const rules::Block& block :
       rules::blocks_of(survey.function, survey.cfg, survey.liveness, survey.site.contract, can_edit)) {
    for (const rules::Match& match : survey.site.matcher.choose(block))
      changes.push_back(change_for(survey, block, match));
  }
  return changes;
}

}  // namespace whittle::opt
