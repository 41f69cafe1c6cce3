// Delay slots that are empty, or that are annulled where control mostly goes.

#include "opt/tidy/passes.hpp"
#include "opt/tidy/readers.hpp"

namespace whittle::opt {

namespace {

class SlotFiller {
 public:
  SlotFiller(const Survey& survey, size_t node, Changes& changes)
      : survey_(survey), node_(node), branch_(copy_of(survey, node, node + 1)[0]), changes_(changes) {}

  void run() {
    const bool annuls = !branch_.insn.effect->skips_slot.is_zero();
    if (annuls ? !empty_annulled_slot() : !survey_.has_empty_slot(node_)) return;
    fill_from_before();
    if (!branch_.target) {
      copy_exit_upwards();
      return;
    }
    const bool is_fork = survey_.is_fork(node_);
    const bool prefers_target = !is_fork || survey_.frequencies.taken(node_) > 0.5;
    if (prefers_target) fill_from_target();
    for (Early& early : is_fork ? early_insns(survey_, node_) : std::vector<Early>()) {
      const bool follows_branch = node_ < early.insn && early.insn < survey_.plain_end(node_ + 2);
      const bool spoils_old_slot = (survey_[early.insn].effect->written & survey_[node_ + 1].effect->reads).any();
      if (!is_emptied_ || (follows_branch && !spoils_old_slot && early.edits.size() == 1))
        offer(branch_, early.insn, std::move(early.edits));
    }
    if (!prefers_target) {
      fill_by_inverting();
      fill_from_target();
    }
  }

 private:
  /// A slot that runs only on the way to the target can stand there instead, or may be there already.
  bool empty_annulled_slot() {
    const size_t target = branch_.target.value_or(0);
    const std::optional<ir::Instruction> plain = survey_.site.phrases.with_other_slot(branch_.insn);
    if (!plain || !branch_.target) return false;
    branch_.insn = *plain;
    if (survey_.has_empty_slot(node_)) return true;
    is_emptied_ = true;
    if (target > 0 && survey_.is_plain(target - 1) &&
        survey_[target - 1].instruction == survey_[node_ + 1].instruction) {
      branch_.target = target - 1;
      return true;
    }
    return put_on_way(survey_, node_, target, work_of(survey_, node_), emptying_);
  }

  void offer(const Line& branch, size_t filler, Change edits) {
    if (!fits_slot(survey_[filler])) return;
    const Line slot{.insn = survey_[filler], .ends = !survey_.cfg[node_].next};
    edits.insert(edits.begin(), {.first = node_, .last = node_ + 2, .code = {branch, slot}});
    edits.insert(edits.end(), emptying_.begin(), emptying_.end());
    changes_.push_back(std::move(edits));
  }

  /// Whether an instruction before the branch can move past those between them, and the branch.
  bool can_sink(size_t insn) const {
    for (size_t later = insn + 1; later <= node_; ++later) {
      if (!survey_.commute(insn, later)) return false;
    }
    return fits_slot(survey_[insn]);
  }

  void fill_from_before() {
    for (size_t insn = node_; insn-- > survey_.plain_start(node_);) {
      if (can_sink(insn)) {
        offer(branch_, insn, {edit_of(survey_, insn, std::nullopt)});
        return;
      }
    }
  }

  /// A way that runs on into an exit that others jump to gets an exit of its own.
  void copy_exit_upwards() {
    const size_t insn = node_ - 1;
    if (survey_.cfg[node_].next || survey_.falls_from(node_) != insn || survey_.only_follows(node_) ||
        !survey_.is_plain(insn) || !can_sink(insn))
      return;
    changes_.push_back({{.first = insn, .last = node_, .code = {branch_, {.insn = survey_[insn], .ends = true}}}});
  }

  bool is_harmless_at(size_t insn, size_t other) const {
    return survey_.is_pure(insn) && (survey_[insn].effect->written & survey_.liveness.before(other)).none();
  }

  void fill_from_target() {
    const size_t target = branch_.target.value_or(0);
    if (!survey_.is_plain(target) || target + 1 == survey_.size() || is_emptied_) return;
    std::optional<ir::Instruction> branch = branch_.insn;
    if (survey_.is_fork(node_) && !is_harmless_at(target, node_ + 2))
      branch = survey_.site.phrases.with_other_slot(*branch);
    if (branch) offer({.insn = *branch, .target = target + 1}, target, {});
  }

  /// Where what follows must not run early, the branch can go there instead, and a jump to where it went.
  void fill_by_inverting() {
    const size_t next = node_ + 2;
    std::optional<ir::Instruction> branch = survey_.site.phrases.inverse(branch_.insn);
    if (branch) branch = survey_.site.phrases.with_other_slot(*branch);
    if (!branch || !survey_.is_plain(next) || !fits_slot(survey_[next]) || next + 1 == survey_.size()) return;
    Lines code{{.insn = *branch, .target = next + 1}, {.insn = survey_[next]}};
    size_t target = branch_.target.value_or(0);
    if (emptying_.empty() && survey_.is_plain(target) && fits_slot(survey_[target]))
      code.push_back({.insn = survey_[target++]});
    if (!emptying_.empty()) append(code, work_of(survey_, node_));
    append_jump(survey_, code, target, branch->statement);
    changes_.push_back({{.first = node_, .last = next, .code = std::move(code)}});
  }

  const Survey& survey_;
  size_t node_;
  Line branch_;  ///< As it is with an empty slot.
  bool is_emptied_ = false;
  Change emptying_;  ///< The edits that put its old slot elsewhere.
  Changes& changes_;
};

}  // namespace

Changes fill_slots(const Survey& survey) {
  Changes changes;
  for (const size_t node : survey.cfg.order()) {
    if (survey.cfg[node].size == 2 && survey.can_edit(node)) SlotFiller(survey, node, changes).run();
  }
  return changes;
}

}  // namespace whittle::opt
