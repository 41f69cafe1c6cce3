// Changes that take a branch from around a few instructions.

#include "opt/tidy/passes.hpp"

namespace whittle::opt {

namespace {

constexpr size_t kLongestArm = 12;

/// The code that control runs through after one way of a branch, until another way joins or it must leave.
struct Arm {
  size_t first = 0;
  size_t last = 0;               ///< One past its last instruction, but for a jump that ends it.
  std::optional<size_t> join{};  ///< Where control goes on.
  bool has_jump = false;
};

/// With `takes_transfers`, it may hold calls and branches, and end with a return.
Arm arm_at(const Survey& survey, size_t first, bool takes_transfers) {
  Arm arm{.first = first, .last = first, .join = first};
  const bool is_shared = survey.predecessors(first).size() > 1;
  while (survey.can_edit(arm.last) && arm.last - first < kLongestArm &&
         (arm.last == first ? !is_shared || !survey.cfg[first].next : survey.only_follows(arm.last))) {
    const size_t node = arm.last;
    if (survey.is_jump(node)) return {.first = first, .last = node, .join = survey.cfg[node].target, .has_jump = true};
    if (!survey.is_plain(node) && (!takes_transfers || survey.cfg[node].size > 1)) break;
    arm.last = node + 1;
    arm.join = survey.cfg[node].next;
    if (!arm.join) break;
  }
  return arm;
}

/// Instructions under the condition of a branch, which holds until one of them changes what it tests.
class Guarded {
 public:
  Guarded(const Survey& survey, size_t fork) : survey_(survey), fork_(fork), code_(work_of(survey, fork)) {
    for (const Line& line : code_) is_spoilt_ = (line.insn.effect->written & survey[fork].effect->reads).any();
  }

  bool add(const Arm& arm, bool is_taken) {
    for (const Line& line : copy_of(survey_, arm.first, arm.last)) {
      if (!add(line, is_taken)) return false;
      const size_t node = arm.first + (added_++);
      const bool calls = survey_.cfg[node].transfer == analysis::Transfer::Call;
      const bool leaves = line.insn.never_passes();
      is_spoilt_ = calls || (!leaves && (line.insn.effect->written & survey_[fork_].effect->reads).any());
    }
    added_ = 0;
    const Lines work = arm.has_jump ? work_of(survey_, arm.last) : Lines();
    return std::ranges::all_of(work, [&](const Line& line) { return add(line, is_taken); });
  }

  /// Goes to `to` one way.
  bool branch(size_t to, bool is_taken) {
    std::optional<Lines> lines = is_taken ? redirect(survey_, fork_, to).code : inverse_of(survey_, fork_, to);
    if (is_spoilt_ || !lines || survey_.cfg[fork_].size > 1) return false;
    append(code_, *lines);
    return true;
  }

  Change finish(std::optional<size_t> next) {
    if (next) append_jump(survey_, code_, *next, survey_[fork_].statement);
    code_.back().ends = true;
    return {{.first = fork_, .last = survey_.end_of(fork_), .code = std::move(code_)}};
  }

 private:
  bool add(const Line& line, bool is_taken) {
    const ir::Instruction& fork = survey_[fork_];
    const Term& jumps = fork.effect->jumps;
    std::optional<ir::Instruction> insn = survey_.site.phrases.predicated(line.insn, is_taken ? jumps : ~jumps);
    if (is_spoilt_ || !insn) return false;
    const double share = is_taken ? survey_.frequencies.taken(fork_) : 1 - survey_.frequencies.taken(fork_);
    if (insn->effect->target) insn->probability = share * line.insn.probability.value_or(1);
    code_.push_back({.insn = std::move(*insn), .target = line.target});
    return true;
  }

  const Survey& survey_;
  size_t fork_;
  Lines code_;
  size_t added_ = 0;
  bool is_spoilt_ = false;
};

void predicate_fork(const Survey& survey, size_t fork, Changes& changes) {
  const bool takes_transfers = survey.site.phrases.has_predicates();
  const std::array arms{arm_at(survey, survey.end_of(fork), takes_transfers),
                        arm_at(survey, survey.cfg[fork].target.value_or(0), takes_transfers)};
  const auto is_empty = [](const Arm& arm) { return arm.first == arm.last && !arm.has_jump; };
  for (const bool is_taken : {false, true}) {
    const Arm& arm = arms.at(is_taken ? 1 : 0);
    const Arm& other = arms.at(is_taken ? 0 : 1);
    if (is_empty(arm)) continue;
    if (Guarded both(survey, fork); arm.join && arm.join == other.join && !is_empty(other)) {
      if (both.add(arm, is_taken) && both.add(other, !is_taken)) changes.push_back(both.finish(arm.join));
    }
    Guarded one(survey, fork);
    const bool must_branch = arm.join && arm.join != other.first;
    if (one.add(arm, is_taken) && (!must_branch || (arm.has_jump && one.branch(arm.join.value_or(0), is_taken))))
      changes.push_back(one.finish(other.first));
  }
}

/// Where before a branch the instructions of an arm can stand without harm to the other way, if anywhere.
std::optional<size_t> place_before(const Survey& survey, size_t fork, const std::vector<size_t>& insns, size_t join) {
  RegSet written;
  for (const size_t insn : insns) written |= survey[insn].effect->written;
  const RegSet idle = ~survey.liveness.before(join);
  const auto crosses = [&](size_t other) {
    const isa::Effect& effect = *survey[other].effect;
    return std::ranges::all_of(insns, [&](size_t insn) {
      return (survey[insn].effect->reads & effect.written).none() && (effect.written & written & ~idle).none() &&
             (!effect.touches_memory() || !survey[insn].effect->touches_memory());
    });
  };
  if (survey.cfg[fork].size == 2 && !crosses(fork + 1)) return std::nullopt;
  for (size_t place = fork; place == fork || (place >= survey.plain_start(fork) && crosses(place)); --place) {
    if ((written & survey.liveness.before(place)).none()) return place;
    if (place == 0) break;
  }
  return std::nullopt;
}

void speculate_arm(const Survey& survey, size_t fork, bool is_taken, Changes& changes) {
  const size_t target = survey.cfg[fork].target.value_or(0);
  const size_t other = is_taken ? survey.end_of(fork) : target;
  const Arm arm = arm_at(survey, is_taken ? target : survey.end_of(fork), false);
  if (!arm.join || arm.join == other || survey.predecessors(arm.first).size() > 1) return;
  std::vector<size_t> insns;
  for (size_t insn = arm.first; insn < arm.last; ++insn) insns.push_back(insn);
  if (arm.has_jump && !work_of(survey, arm.last).empty()) insns.push_back(arm.last + 1);
  if (insns.empty() || !std::ranges::all_of(insns, [&](size_t insn) { return survey.is_pure(insn); })) return;
  const std::optional<size_t> place = place_before(survey, fork, insns, *arm.join);
  std::optional<Lines> branch = is_taken ? redirect(survey, fork, *arm.join).code : inverse_of(survey, fork, *arm.join);
  if (!place || !branch) return;
  Edit edit{.first = *place, .last = survey.end_of(fork)};
  for (const size_t insn : insns) edit.code.push_back({.insn = survey[insn]});
  append(edit.code, copy_of(survey, *place, fork));
  append(edit.code, *branch);
  append_jump(survey, edit.code, other, survey[fork].statement);
  changes.push_back({std::move(edit)});
}

}  // namespace

Changes predicate_arms(const Survey& survey) {
  Changes changes;
  for (const size_t node : survey.cfg.order()) {
    if (survey.is_fork(node) && survey.can_reorder(node)) predicate_fork(survey, node, changes);
  }
  return changes;
}

Changes speculate_arms(const Survey& survey) {
  Changes changes;
  for (const size_t node : survey.cfg.order()) {
    if (!survey.is_fork(node) || !survey.can_reorder(node)) continue;
    for (const bool is_taken : {false, true}) speculate_arm(survey, node, is_taken, changes);
  }
  return changes;
}

}  // namespace whittle::opt
