// Changes that take fewer jumps to get to the same place.

#include "opt/tidy/passes.hpp"

namespace whittle::opt {

namespace {

constexpr size_t kTailInsnsPerCycle = 3;
constexpr size_t kLongestThread = 6;
constexpr size_t kFurthestTwin = 200;

/// The first node from `first` on that is not plain, if it comes soon. Ways may join on the way there.
std::optional<size_t> next_transfer(const Survey& survey, size_t first, size_t most) {
  size_t node = first;
  while (survey.is_plain(node) && node - first < most) ++node;
  return survey.can_edit(node) && !survey.is_plain(node) ? std::optional(node) : std::nullopt;
}

class Threader {
 public:
  explicit Threader(const Survey& survey) : survey_(survey), cfg_(survey.cfg) {}

  Changes run() {
    for (const size_t node : cfg_.order()) {
      if (!survey_.can_edit(node)) continue;
      if (survey_.is_fork(node)) {
        settle(node);
        skip_jump(node);
      }
      if (const std::optional<size_t> target = cfg_[node].target; target && !survey_[node].link())
        thread(node, *target, true);
      const std::optional<size_t> next = cfg_[node].next;
      if (next && survey_.predecessors(*next).size() > 1) thread(node, *next, false);
    }
    return std::move(changes_);
  }

 private:
  /// A branch that always goes one way.
  void settle(size_t node) {
    const heuristic::Values::Known& known = survey_.values[node];
    const Term jumps = known.jumps ? known.before.settled(known.jumps) : Term();
    if (!jumps || !jumps.is_const()) return;
    const bool runs_slot = jumps.is_ones() || survey_[node].effect->skips_slot.is_zero();
    Edit edit{.first = node, .last = survey_.end_of(node), .code = runs_slot ? work_of(survey_, node) : Lines()};
    if (jumps.is_ones()) append_jump(survey_, edit.code, cfg_[node].target.value_or(0), survey_[node].statement);
    changes_.push_back({std::move(edit)});
  }

  /// A branch around a jump or an exit can go where that does, or to a twin of that.
  void skip_jump(size_t node) {
    const size_t jump = survey_.end_of(node);
    if (!survey_.can_edit(jump) || cfg_[jump].next || cfg_[jump].transfer == analysis::Transfer::Call) return;
    if (survey_.is_jump(jump)) turn_to(node, cfg_[jump].target.value_or(0), work_of(survey_, jump));
    if (survey_.site.goal == sim::Goal::Speed) return;
    for (size_t twin = jump - std::min(jump, kFurthestTwin); twin < std::min(jump + kFurthestTwin, survey_.size());
         ++twin) {
      if (twin != jump && survey_.can_edit(twin) && survey_.have_same_instructions(twin, jump)) turn_to(node, twin, {});
    }
  }

  /// Inverts a branch so that it goes to `to`, doing `work` on the way.
  void turn_to(size_t node, size_t to, const Lines& work) {
    const InstrInfo& phrases = survey_.site.phrases;
    const bool annuls = !survey_[node].effect->skips_slot.is_zero();
    std::optional<ir::Instruction> branch = annuls ? phrases.with_other_slot(survey_[node]) : survey_[node];
    if (branch) branch = phrases.inverse(*branch);
    if (branch && !work.empty()) branch = phrases.with_other_slot(*branch);
    if (!branch) return;
    const Lines old_slot = work_of(survey_, node);
    const bool keeps_slot = !annuls && work.empty();
    if (!annuls && !keeps_slot && !survey_.commute(node, node + 1)) return;
    Lines code = annuls || keeps_slot ? Lines() : old_slot;
    code.push_back({.insn = *branch, .target = to});
    append(code, keeps_slot ? copy_of(survey_, node + 1, survey_.end_of(node)) : work);
    if (annuls && work.empty()) code.push_back(edit_of(survey_, node + 1, std::nullopt).code[0]);
    if (annuls) append(code, old_slot);
    append_jump(survey_, code, cfg_[node].target.value_or(0), survey_[node].statement);
    changes_.push_back({{.first = node, .last = survey_.end_of(node), .code = std::move(code)}});
  }

  /// Follows the way from a node to `to`, up to a branch that is decided on that way.
  void thread(size_t from, size_t to, bool is_taken) {
    const std::optional<size_t> branch = next_transfer(survey_, to, kLongestThread);
    if (!branch || *branch == from || !(survey_.is_jump(*branch) || survey_.is_fork(*branch))) return;
    const std::optional<bool> jumps =
        survey_.is_jump(*branch) ? std::optional(true) : outcome(from, is_taken, to, *branch);
    if (!jumps || (!is_taken && survey_.is_jump(*branch))) return;
    const size_t goal = *jumps ? cfg_[*branch].target.value_or(0) : survey_.end_of(*branch);
    if (goal == to) return;
    const Lines work = needed_of(to, *branch, *jumps, goal);
    if (is_taken && work.empty()) {
      changes_.push_back({redirect(survey_, from, goal)});
      return;
    }
    if (is_taken && !survey_.is_jump(from)) return;
    Edit edit{.first = from, .last = survey_.end_of(from)};
    edit.code = is_taken ? work_of(survey_, from) : copy_of(survey_, from, edit.last);
    if (!is_taken && survey_.is_plain(from) && is_idle_for(from, work, goal)) edit.code.clear();
    append(edit.code, work);
    append_jump(survey_, edit.code, goal, survey_[from].statement);
    changes_.push_back({std::move(edit)});
  }

  std::optional<bool> outcome(size_t from, bool is_taken, size_t first, size_t branch) const {
    heuristic::Values::State state = survey_.values.after(from, survey_.values[from].before, is_taken);
    RegSet read;
    for (size_t insn = first; insn <= branch; ++insn) read |= survey_[insn].effect->reads;
    for (const Reg reg : isa::members(read)) state.registers[reg] = state.settled(state.registers[reg]);
    for (size_t insn = first; insn < branch; ++insn) survey_.values.run(insn, state);
    const Term jumps = survey_.values.run(branch, state).jumps;
    const Term settled = jumps ? state.settled(jumps) : Term();
    return settled && settled.is_const() ? std::optional(settled.is_ones()) : std::nullopt;
  }

  /// The instructions from `first` through the slot of a branch that matter to the code at `goal`.
  Lines needed_of(size_t first, size_t branch, bool jumps, size_t goal) const {
    Lines lines;
    RegSet live = survey_.liveness.before(goal);
    const bool runs_slot = jumps || survey_[branch].effect->skips_slot.is_zero();
    for (size_t insn = runs_slot ? survey_.end_of(branch) : branch; insn-- > first;) {
      const isa::Effect& effect = *survey_[insn].effect;
      if (insn == branch || is_idle(survey_[insn]) || (survey_.is_pure(insn) && (effect.written & live).none()))
        continue;
      live = (live & ~effect.written) | effect.reads;
      lines.insert(lines.begin(), {.insn = survey_[insn]});
    }
    return lines;
  }

  bool is_idle_for(size_t insn, const Lines& work, size_t goal) const {
    return work.empty() && survey_.is_pure(insn) &&
           (survey_[insn].effect->written & survey_.liveness.before(goal)).none();
  }

  const Survey& survey_;
  const analysis::Cfg& cfg_;
  Changes changes_;
};

/// Ways to end a copy of the instructions up to `last`, which is not plain, so that control goes on as it would have.
std::vector<Lines> endings(const Survey& survey, size_t last, size_t statement) {
  const analysis::Node& node = survey.cfg[last];
  if (node.transfer == analysis::Transfer::Call) return {};
  std::vector<Lines> ways{copy_of(survey, last, survey.end_of(last))};
  if (!node.next) return ways;
  append_jump(survey, ways[0], *node.next, statement);
  std::optional<Lines> inverse = survey.is_fork(last) ? inverse_of(survey, last, *node.next) : std::nullopt;
  if (inverse) append_jump(survey, ways.emplace_back(std::move(*inverse)), node.target.value_or(0), statement);
  return ways;
}

}  // namespace

size_t cycles_lost_by(const Survey& survey, size_t branch) {
  const isa::Instruction& instruction = survey[branch].instruction;
  const std::vector<Term> unknown(instruction.form->meaning().ports.size());
  const sim::Model& model = survey.site.model;
  const int taken =
      sim::estimate(model, instruction, unknown, true, model.target().core.remembers_loop && survey.is_fork(branch))
          .slowest.issue;
  const int passed = survey.is_jump(branch) ? 0 : sim::estimate(model, instruction, unknown, false).slowest.issue;
  return static_cast<size_t>(std::max(taken - passed, 0));
}

Changes thread_jumps(const Survey& survey) { return Threader(survey).run(); }

Changes copy_tails(const Survey& survey) {
  Changes changes;

  for (const size_t node : survey.cfg.order()) {
    const size_t to = survey.cfg[node].target.value_or(0);
    if (!survey.is_jump(node)) continue;
    const size_t most =
        survey.site.goal == sim::Goal::Speed ? 1 + (kTailInsnsPerCycle * cycles_lost_by(survey, node)) : 1;
    const std::optional<size_t> last = next_transfer(survey, to, most);
    if (!last || last == node) continue;
    for (const Lines& ending : endings(survey, *last, survey[node].statement)) {
      Lines code = work_of(survey, node);
      append(code, copy_of(survey, to, *last));
      append(code, ending);
      changes.push_back({{.first = node, .last = survey.end_of(node), .code = std::move(code)}});
    }
  }
  return changes;
}

}  // namespace whittle::opt
