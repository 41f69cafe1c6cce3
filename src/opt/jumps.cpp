// Jumps to returns, and empty delay slots.

#include "isa/syntax.hpp"
#include "opt/edits.hpp"

namespace whittle::opt {
namespace {

class JumpImprover {
 public:
  JumpImprover(const Survey& survey, sim::Goal goal)
      : survey_(survey), steps_(survey.function.steps), flow_(survey.flow), goal_(goal) {}

  std::vector<Change> run() {
    std::vector<Change> changes;
    for (const size_t node : flow_.order()) {
      const std::optional<size_t> target = flow_[node].target;
      if (!target || !is_editable(node) || !is_editable(*target) || !has_empty_slot_or_none(node)) continue;
      Change change = return_at_once(node, *target);
      if (change.empty() && flow_[node].size == 2) change = fill_from_next(node, *target);
      if (change.empty() && flow_[node].size == 2) change = fill_from_target(node, *target);
      if (!change.empty()) changes.push_back(std::move(change));
    }
    return changes;
  }

 private:
  bool is_editable(size_t node) const {
    return node < steps_.size() && survey_.can_move(node) && survey_.are_whole(node, node + flow_[node].size);
  }

  bool has_empty_slot_or_none(size_t node) const {
    const isa::Effect& slot = *steps_[node + flow_[node].size - 1].effect;
    return flow_[node].size == 1 || (slot.written.none() && !slot.touches_memory() && !slot.transfers());
  }

  bool fits_slot(size_t node) const {
    const code::Step& step = steps_[node];
    return is_editable(node) && !step.effect->transfers() && step.length() == 1 && !survey_.is_loop_head(node) &&
           (step.effect->written.any() || step.effect->touches_memory()) &&
           !survey_.is_unwind_between(node, std::min(node + 1, steps_.size() - 1));
  }

  /// Whether a step may also run on the way to `other`.
  bool is_harmless(size_t step, size_t other) const {
    const isa::Effect& effect = *steps_[step].effect;
    return !effect.touches_memory() && effect.fault.is_zero() &&
           (effect.written & survey_.liveness.before(other)).none();
  }

  bool is_reached_only_by_branch(size_t node) const {
    const auto runs_into = [&](size_t other) { return flow_[other].next == node; };
    return node > 0 && survey_.branches_to(node) == 1 && std::ranges::none_of(flow_.order(), runs_into);
  }

  Change return_at_once(size_t node, size_t target) const {
    if (flow_[node].next || flow_[target].next || flow_[target].transfer != code::Transfer::Return ||
        survey_.has_unwind_notes())
      return {};
    Change change{{.first = node, .last = node + flow_[node].size}};
    for (size_t i = target; i < target + flow_[target].size; ++i) change[0].code.push_back(steps_[i].instruction);
    if (is_reached_only_by_branch(target)) change.push_back({.first = target, .last = target + flow_[target].size});
    return change;
  }

  Change fill_from_next(size_t node, size_t target) const {
    const std::optional<size_t> next = flow_[node].next;
    if (!next || survey_.branches_to(*next) > 0 || !fits_slot(*next) || !is_harmless(*next, target) ||
        survey_.is_unwind_between(node, *next))
      return {};
    return {{.first = node, .last = *next + 1, .code = {steps_[node].instruction, steps_[*next].instruction}}};
  }

  /// The same branch, but with a slot that runs only if it is taken.
  std::optional<isa::Instruction> annulling(const code::Step& branch) const {
    for (const isa::Form& form : survey_.function.isa->forms) {
      if (form.entry != branch.instruction.form->entry || form.operands.size() != branch.instruction.arguments.size())
        continue;
      isa::Instruction twin{.form = &form, .arguments = branch.instruction.arguments};
      const isa::Effect effect = effect_of(twin);
      if (effect.jumps == branch.effect->jumps && effect.written.none() && !effect.skips_slot.is_zero()) return twin;
    }
    return std::nullopt;
  }

  Change fill_from_target(size_t node, size_t target) const {
    const std::optional<size_t> next = flow_[node].next;
    const bool moves = is_reached_only_by_branch(target);
    if (!fits_slot(target) || target + 1 == steps_.size() || (!moves && goal_ != sim::Goal::Speed)) return {};
    const std::optional<isa::Instruction> branch =
        !next || is_harmless(target, *next) ? steps_[node].instruction : annulling(steps_[node]);
    if (!branch) return {};
    Change change{{.first = node, .last = node + 2, .code = {*branch, steps_[target].instruction}}};
    if (moves) {
      change.push_back({.first = target, .last = target + 1});
    } else {
      change[0].target = target + 1;
    }
    return change;
  }

  const Survey& survey_;
  const std::vector<code::Step>& steps_;
  const code::Flow& flow_;
  sim::Goal goal_;
};

}  // namespace

std::vector<Change> improve_jumps(const Survey& survey, sim::Goal goal) { return JumpImprover(survey, goal).run(); }

}  // namespace whittle::opt
