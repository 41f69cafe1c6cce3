#include "search/stochastic/planner.hpp"

#include "isa/encoding.hpp"
#include "term/walk.hpp"

namespace whittle::search::inline WHITTLE_LANES::stochastic {
namespace {

constexpr StepSet kForever = ~StepSet{0};

StepSet only(size_t index) { return StepSet{1} << index; }

/// The input, or the choice of two, that a step overwrites with its result.
std::array<ValueId, 2> overwritten_by(const Step& step) {
  if (step.is_guarded()) return {step.otherwise, step.otherwise};
  const Operation& operation = step.operation();
  for (size_t i = 0; i < operation.inputs.size(); ++i) {
    const int operand = operation.inputs[i].operand;
    if (operand >= 0 && operand == operation.outputs[0].operand)
      return {step.inputs[i], step.inputs[operation.is_commutative && i < 2 ? 1 - i : i]};
  }
  return {kNone, kNone};
}

/// The flags that an operation's results, other than flags, depend on.
isa::RegSet flags_read_by(const Operation& operation, const Term& packed) {
  const std::vector<isa::Reg> flags = isa::members(operation.form->isa->flags);
  isa::RegSet read;
  for (const Operation::Place& output : operation.outputs) {
    if (output.kind == kFlags && operation.outputs.size() > 1) continue;
    for (size_t bit = 0; bit < flags.size(); ++bit) {
      if (term::mentions(output.term, term::extract(packed, static_cast<unsigned>(bit), 1))) read.set(flags[bit]);
    }
  }
  return read;
}

/// Whether a variant can be encoded with some of the first registers of each class.
bool takes_first_registers(const Variant& variant) {
  const isa::Form& form = *variant.operation->form;
  isa::Instruction instruction{.form = &form, .arguments = variant.arguments};
  size_t code = 0;
  for (size_t i = 0; i < form.operands.size(); ++i) {
    if (!form.operands[i].is_register() || form.meaning().definitions[i]) continue;
    const auto& by_code = form.operands[i].registers->by_code;
    instruction.arguments[i].value = by_code[++code % by_code.size()].value_or(instruction.arguments[i].value);
  }
  return isa::solve_fields(instruction);
}

}  // namespace

const Planner::Habits& Planner::habits_of(const Variant& variant) {
  const Operation& operation = *variant.operation;
  const auto [entry, is_new] = habits_.try_emplace(&operation);
  Habits& habits = entry->second;
  if (!is_new) return habits;
  habits.is_choosy = !operation.is_test() && !takes_first_registers(variant);
  for (const isa::Port& port : operation.form->meaning().ports) {
    if (port.operand < 0 && port.after && port.after != port.before && !operation.is_test())
      habits.written.set(port.fixed);
  }
  for (size_t i = 0; i < operation.inputs.size(); ++i) {
    const Operation::Place& input = operation.inputs[i];
    if (input.kind == kFlags) {
      habits.read[i] = flags_read_by(operation, input.term);
    } else if (input.operand < 0 && is_held(input.kind)) {
      habits.read[i].set(input.kind);
    }
  }
  return habits;
}

void Planner::add_dependence(const Draft& draft, ValueId value, size_t reader, const isa::RegSet& registers) {
  const uint8_t maker = draft.values[value].step;
  FixedRegisterDependence dependence{.maker = maker == kNone ? 0 : only(maker), .reader = only(reader)};
  for (size_t index = 0; index < draft.steps.size(); ++index) {
    const Step& step = draft.steps[index];
    if (index == reader || index == maker || (habits_of(*step.variant).written & registers).none()) continue;
    dependence.spoilers |= only(index);
    if ((draft.values[step.first_output].cone & dependence.maker) == 0) dependence.before |= only(index);
  }
  dependence.before &= draft.values[draft.steps[reader].first_output].cone;
  dependences_.push_back(dependence);
}

void Planner::scan(const Draft& draft) {
  dependences_.clear();
  readers_.assign(draft.values.size(), 0);
  reads_.assign(draft.steps.size(), {});
  // A test is made right before the step that it guards, so that step stands for it.
  const auto note = [&](const Step& step, size_t reader) {
    Step::each_read(step, [&](ValueId value) {
      if ((readers_[value] & only(reader)) == 0) reads_[reader].push_back(value);
      readers_[value] |= only(reader);
    });
    const auto read = habits_of(*step.variant).read;
    for (size_t i = 0; i < step.operation().inputs.size(); ++i) {
      if (read[i].any()) add_dependence(draft, step.inputs[i], reader, read[i]);
    }
  };
  for (size_t index = 0; index < draft.steps.size(); ++index) {
    const Step& step = draft.steps[index];
    if (!step.operation().is_test() || problem_.takes_test) note(step, index);
    if (step.is_guarded()) note(draft.steps[draft.values[step.test].step], index);
  }
  for (const ValueId result : draft.results) readers_[result] = kForever;
  for (size_t i = 0; i < problem_.inputs.size(); ++i) {
    if (problem_.inputs[i].is_constant && is_held(problem_.inputs[i].kind)) readers_[i] = kForever;
  }
}

bool Planner::needs_copy(const Draft& draft, size_t index, StepSet left) const {
  return std::ranges::all_of(overwritten_by(draft.steps[index]), [&](ValueId value) {
    return value != kNone && (readers_[value] == kForever || (readers_[value] & left & ~only(index)) != 0);
  });
}

bool Planner::is_in_register(const Draft& draft, size_t value) const {
  return draft.values[value].kind == repertoire_.kind && readers_[value] != 0 &&
         (value >= problem_.inputs.size() || !problem_.inputs[value].is_constant);
}

int Planner::growth(const Draft& draft, size_t index, StepSet left) const {
  const Step& step = draft.steps[index];
  int change = 0;
  for (size_t i = 0; i < step.operation().outputs.size(); ++i)
    change += is_in_register(draft, step.first_output + i) ? 1 : 0;
  for (const ValueId value : reads_[index]) {
    if (readers_[value] != kForever && (readers_[value] & left) == only(index) && is_in_register(draft, value))
      --change;
  }
  return change;
}

/// What a step costs beyond its operation, wherever it stands.
unsigned Planner::extra_cost_of(const Draft& draft, const Step& step) {
  const unsigned copy = habits_of(*step.variant).is_choosy ? repertoire_.unit : 0;
  if (!step.is_guarded()) return copy;
  const Operation& test = draft.steps[draft.values[step.test].step].operation();
  return copy + ((test.most_cost - test.least_cost + 1) / 2);
}

std::pair<StepSet, StepSet> Planner::dangers(StepSet left) const {
  StepSet clashing = 0;
  StepSet early = 0;
  for (const auto& [maker, reader, spoilers, before] : dependences_) {
    if ((left & maker) == 0 && (left & reader) != 0) clashing |= spoilers;
    if ((left & before) != 0) early |= maker;
  }
  return {clashing, early};
}

Planner::Choice Planner::choose(const Draft& draft, StepSet left, int spare_registers) const {
  // The penalty for a clobbered fixed register or for running out of registers, counted in copies. It lets a chain pass
  // through such a draft, but not settle there.
  constexpr unsigned kFine = 2;
  const auto [clashing, early] = dangers(left);
  Choice best;
  unsigned least = UINT32_MAX;
  for (StepSet rest = left; rest != 0 && least > 0; rest &= rest - 1) {
    const auto index = static_cast<size_t>(std::countr_zero(rest));
    if ((draft.values[draft.steps[index].first_output].cone & left) != only(index)) continue;
    const int more = growth(draft, index, left);
    const bool is_fined = (clashing & only(index)) != 0 || (more > 0 && more > spare_registers);
    const unsigned copies = (is_fined ? kFine : 0) + (needs_copy(draft, index, left) ? 1 : 0);

    const unsigned harm =
        (4 * copies) + ((early & only(index)) != 0 ? 5 : 0) + (more > 0 && more == spare_registers ? 1 : 0);
    if (harm >= least) continue;
    least = harm;
    best = {.index = index, .copies = copies, .growth = more};
  }
  return best;
}

Planner::Plan Planner::plan(const Draft& draft) {
  scan(draft);
  auto spare_registers = static_cast<int>(repertoire_.registers);
  for (size_t input = 0; input < problem_.inputs.size(); ++input)
    spare_registers -= is_in_register(draft, input) ? 1 : 0;
  Plan plan;
  for (StepSet left = term::ones(static_cast<unsigned>(draft.steps.size())); left != 0;) {
    const Choice next = choose(draft, left, spare_registers);
    plan.overhead += (next.copies * repertoire_.unit) + extra_cost_of(draft, draft.steps[next.index]);
    plan.order.push_back(static_cast<uint8_t>(next.index));
    spare_registers -= next.growth;
    std::erase_if(dependences_, [&](const FixedRegisterDependence& dependence) {
      return (left & dependence.maker) == 0 && (dependence.spoilers & only(next.index)) != 0;
    });
    left &= ~only(next.index);
  }
  return plan;
}

Find Planner::describe(const Draft& draft) {
  const auto [order, overhead] = plan(draft);
  return {.candidate = draft.candidate(order),
          .cost = draft.cost(),
          .energy = draft.cost() + overhead,
          .hash = draft.hash()};
}

}  // namespace whittle::search::inline WHITTLE_LANES::stochastic
