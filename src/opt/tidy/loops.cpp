// Changes that make the turns of a loop cheaper.

#include <ranges>

#include "opt/tidy/passes.hpp"
#include "opt/tidy/readers.hpp"

namespace whittle::opt {

namespace {

/// A loop is unrolled if its branch back loses one cycle for at most so many of its instructions.
constexpr size_t kInsnsPerLostCycle = 12;

class Hoister {
 public:
  Hoister(const Survey& survey, const analysis::Loop& loop)
      : survey_(survey),
        loop_(loop),
        changed_(survey.site.contract.changed_in(loop, survey.function, survey.cfg)),
        busy_(changed_ | survey.liveness.before(loop.head)) {
    RegSet once;
    for (const size_t node : loop.body) {
      const analysis::Node& own = survey.cfg[node];
      if (own.transfer == analysis::Transfer::Call) {
        rewritten_ |= survey.site.contract.unsafe_across(own);
        busy_ |= rewritten_;
      }
      for (size_t insn = node; insn < survey.end_of(node); ++insn) {
        rewritten_ |= once & survey[insn].effect->written;
        once |= survey[insn].effect->written;
      }
    }
  }

  Change run() {
    std::vector<size_t> entries;
    double entered = 0;
    for (const size_t from : survey_.predecessors(loop_.head)) {
      if (loop_.body.contains(from)) continue;
      entries.push_back(from);
      entered += from == Survey::kEntry ? 1 : chance_to_head(from);
    }
    for (const size_t node : loop_.body) {
      if (survey_.can_edit(node) && survey_.frequencies.runs(node) > 2 * entered) hoist(survey_.end_of(node) - 1);
    }
    return !code_.empty() && lead_in(entries) ? std::move(change_) : Change();
  }

 private:
  double chance_to_head(size_t from) const {
    double chance = 0;
    for (const sim::Frequencies::Way& way : survey_.frequencies.ways(from))
      chance += way.to == loop_.head ? way.chance : 0;
    return chance * survey_.frequencies.runs(from);
  }

  bool is_invariant(size_t insn) const {
    const isa::Effect& effect = *survey_[insn].effect;
    if ((effect.reads & changed_).any() ||
        (effect.written & survey_.function.isa->flags & survey_.liveness.before(loop_.head)).any())
      return false;
    const auto keeps_slot = [&](size_t node) {
      const size_t other = survey_.end_of(node) - 1;
      const std::optional<int64_t> slot = survey_.slot_of(insn, 0);
      for (size_t i = 0; i < survey_[other].effect->accesses.size(); ++i) {
        if (survey_[other].effect->accesses[i].is_store && survey_.slot_of(other, i) == slot) return false;
      }
      return true;
    };
    return !effect.touches_memory() || !survey_.slot_of(insn, 0) || std::ranges::all_of(loop_.body, keeps_slot);
  }

  void hoist(size_t insn) {
    const std::optional<std::pair<Reg, Term>> result = sole_result(survey_, insn);
    if (!result || edited_.contains(insn) || !is_invariant(insn)) return;
    const Reg reg = result->first;
    if (!rewritten_[reg] && !survey_.liveness.before(loop_.head)[reg]) {
      take(insn, survey_[insn], {});
      return;
    }
    for (const Reg home : survey_.spare_like(reg)) {
      const std::optional<ir::Instruction> early = busy_[home] ? std::nullopt : writing(survey_[insn], reg, home);
      const std::optional<Change> readers = early ? reading_from(insn, *result, home) : std::nullopt;
      if (!early || !readers) continue;
      busy_.set(home);
      take(insn, *early, *readers);
      return;
    }
  }

  /// Edits with which the readers of an instruction's result take it from `home`.
  std::optional<Change> reading_from(size_t insn, const std::pair<Reg, Term>& result, Reg home) const {
    const std::optional<Readers> readers = readers_of(survey_, insn, result.first);
    if (!readers) return std::nullopt;
    Change change;
    for (const size_t reader : readers->insns) {
      std::optional<ir::Instruction> other = reading(survey_[reader], result.first, home);
      if (!other || edited_.contains(reader) || !loop_.body.contains(survey_.node_of(reader).value_or(reader)) ||
          survey_.values[reader].before.registers[result.first] != result.second)
        return std::nullopt;
      change.push_back(edit_of(survey_, reader, std::move(other)));
    }
    return change;
  }

  void take(size_t insn, ir::Instruction early, Change edits) {
    code_.push_back({.insn = std::move(early)});
    edits.push_back(edit_of(survey_, insn, std::nullopt));
    for (Edit& edit : edits) {
      edited_.insert(edit.first);
      change_.push_back(std::move(edit));
    }
  }

  /// Puts the hoisted code on every way into the loop.
  bool lead_in(const std::vector<size_t>& entries) {
    const std::optional<size_t> before = survey_.falls_from(loop_.head);
    if (entries.size() == 1 && put_on_way(survey_, entries[0], loop_.head, code_, change_)) return true;
    if (before && loop_.body.contains(*before)) return false;
    for (const size_t from : entries) {
      if (from == Survey::kEntry || from == before) continue;
      if (!survey_.is_jump(from) && !survey_.is_fork(from)) return false;
      change_.push_back(redirect(survey_, from, fresh_place(survey_)));
    }
    code_[0].place = fresh_place(survey_);
    change_.push_back({.first = loop_.head, .last = loop_.head, .code = std::move(code_)});
    return survey_.can_edit(loop_.head);
  }

  const Survey& survey_;
  const analysis::Loop& loop_;
  RegSet changed_;
  RegSet busy_;
  RegSet rewritten_;  ///< Those that more than one instruction of the loop may change.
  Lines code_;
  Change change_;
  std::set<size_t> edited_;
};

/// Whether the instructions from `first` to a branch back are a loop with no call and no other loop in it, and all are
/// there once.
bool is_simple_turn(const Survey& survey, size_t first, size_t branch) {
  std::set<std::pair<size_t, const isa::Form*>> seen;
  for (size_t node = first; node < branch; node = survey.end_of(node)) {
    const size_t target = survey.cfg[node].target.value_or(SIZE_MAX);
    if (!survey.can_edit(node) || survey.cfg[node].transfer == analysis::Transfer::Call ||
        (first < target && target <= node) ||
        !seen.emplace(survey[node].statement, survey[node].instruction.form).second)
      return false;
  }
  return first < branch && survey.frequencies.runs(branch) > 0 &&
         std::ranges::any_of(survey.loops, [&](const analysis::Loop& loop) {
           return loop.body.contains(first) && loop.body.contains(branch);
         });
}

}  // namespace

Changes hoist_invariants(const Survey& survey) {
  Changes changes;
  for (const analysis::Loop& loop : std::views::reverse(survey.loops)) {
    Change change = loop.has_side_entry ? Change() : Hoister(survey, loop).run();
    if (!change.empty()) changes.push_back(std::move(change));
  }
  return changes;
}

Changes unroll_loops(const Survey& survey) {
  Changes changes;
  for (const size_t branch : survey.cfg.order()) {
    const size_t first = survey.cfg[branch].target.value_or(SIZE_MAX);
    if (first > branch || !survey.is_fork(branch)) continue;
    if (branch - first > kInsnsPerLostCycle * cycles_lost_by(survey, branch) || !is_simple_turn(survey, first, branch))
      continue;
    const size_t end = survey.end_of(branch);
    const std::optional<Lines> exit = inverse_of(survey, branch, end);
    if (!exit) continue;
    // The new turn comes first. Whatever entered the loop past its start enters the old one.
    Lines code = copy_of(survey, first, branch);
    append(code, *exit);
    for (size_t i = 0; i < code.size(); ++i) {
      code[i].place = i == 0 ? first : fresh_place(survey, i);
      if (const std::optional<size_t> target = code[i].target; target && first < *target && *target <= branch)
        code[i].target = fresh_place(survey, *target - first);
    }
    const size_t second = code.size();
    append(code, moved(survey, first, end));
    code[second].place = fresh_place(survey, second);
    changes.push_back({{.first = first, .last = end, .code = std::move(code)}});
  }
  return changes;
}

}  // namespace whittle::opt
