#include "search/stochastic/draft.hpp"

#include <bitset>

#include "term/random.hpp"

namespace whittle::search::inline WHITTLE_LANES::stochastic {
namespace {

using Role = Operation::Role;

constexpr size_t kMostOutputs = 4;
constexpr size_t kSpareSteps = 4;

}  // namespace

Draft::Draft(const Problem& problem, const Candidate& candidate) {
  std::vector<ValueId> ids;
  for (const Problem::Value& input : problem.inputs) {
    ids.push_back(static_cast<ValueId>(values.size()));
    values.push_back({.kind = input.kind, .every_bit = term::ones(input.width), .hash = term::mix(ids.size())});
  }
  for (const auto& [variant, inputs, guard] : candidate.steps) {
    Step step{.variant = &variant};
    std::ranges::transform(inputs, step.inputs.begin(), [&](size_t value) { return ids[value]; });
    if (guard) {
      step.test = ids[guard->test];
      step.otherwise = ids[guard->otherwise];
    }
    const ValueId first = add(step);
    for (size_t i = 0; i < variant.operation->outputs.size(); ++i) ids.push_back(static_cast<ValueId>(first + i));
  }
  for (const size_t result : candidate.results) results.push_back(ids[result]);
  *this = tidied();
}

bool Draft::fits(const Problem& problem, const Candidate& candidate) {
  size_t count = problem.inputs.size();
  for (const Candidate::Step& step : candidate.steps) count += step.variant.operation->outputs.size();
  return candidate.steps.size() + kSpareSteps <= kMostSteps && count + (kSpareSteps * kMostOutputs) < kNone - 1;
}

Candidate Draft::candidate(const Order& order) const {
  Candidate made;
  std::vector<size_t> ids(values.size());
  size_t next = 0;
  for (; next < input_count(); ++next) ids[next] = next;
  const auto emit = [&](const Step& step) {
    Candidate::Step& copy = made.steps.emplace_back(Candidate::Step{.variant = *step.variant, .inputs = {}});
    for (size_t i = 0; i < step.operation().inputs.size(); ++i) copy.inputs.push_back(ids[step.inputs[i]]);
    if (step.is_guarded()) copy.guard = {.test = ids[step.test], .otherwise = ids[step.otherwise]};
    for (size_t i = 0; i < step.operation().outputs.size(); ++i) ids[step.first_output + i] = next++;
  };
  for (const uint8_t index : order) {
    const Step& step = steps[index];
    // Each guarded step gets a test of its own.
    if (step.is_guarded()) emit(steps[values[step.test].step]);
    if (!step.operation().is_test() || std::ranges::count(results, step.first_output) > 0) emit(step);
  }
  for (const ValueId result : results) made.results.push_back(ids[result]);
  return made;
}

bool Draft::has_room(size_t more_steps) const {
  return steps.size() + more_steps <= kMostSteps && values.size() + (more_steps * kMostOutputs) < kNone - 1;
}

uint64_t Draft::hash_of(const Step& step) const {
  const Operation& operation = step.operation();
  uint64_t hash = operation.outputs[0].term.hash() + operation.outputs.back().term.hash() + operation.least_cost;
  for (const Word parameter : step.variant->parameters) hash = term::mix(hash + parameter);
  size_t index = 0;
  Step::each_read(step, [&](ValueId value) {
    hash += values[value].hash;
    if (++index > 1 || !operation.is_commutative) hash = term::mix(hash);
  });
  return term::mix(hash);
}

ValueId Draft::add(Step step) {
  const uint64_t hash = hash_of(step);
  for (const Step& known : steps) {
    if (values[known.first_output].hash == hash && known.variant->operation == step.variant->operation)
      return known.first_output;
  }
  StepSet cone = StepSet{1} << steps.size();
  Step::each_read(step, [&](ValueId value) { cone |= values[value].cone; });
  // A branch is paid for by each step that it guards.
  step.cost = step.operation().is_test() ? 0 : step.operation().least_cost;
  if (step.is_guarded()) step.cost += steps[values[step.test].step].operation().least_cost;
  step.first_output = static_cast<ValueId>(values.size());
  for (const Operation::Place& output : step.operation().outputs) {
    values.push_back({.kind = output.kind,
                      .step = static_cast<uint8_t>(steps.size()),
                      .every_bit = term::ones(output.term.width()),
                      .cone = cone,
                      .hash = hash + (values.size() - step.first_output)});
  }
  steps.push_back(step);
  return step.first_output;
}

Draft Draft::with(ValueId old_value, ValueId new_value) const {
  Draft made;
  made.values.assign(values.begin(), values.begin() + static_cast<ptrdiff_t>(input_count()));
  std::array<ValueId, kMostSteps> firsts{};
  firsts.fill(kNone);
  const auto replaced = [&](ValueId value) { return value == old_value ? new_value : value; };
  const auto copy = [&](const auto& self, ValueId value) -> ValueId {
    const uint8_t index = values[value].step;
    if (index == kNone) return value;
    if (firsts[index] == kNone) {
      Step step = steps[index];
      const bool is_new = new_value != kNone && index == values[new_value].step;
      Step::each_read(step, [&](ValueId& read) { read = self(self, is_new ? read : replaced(read)); });
      firsts[index] = made.add(step);
    }
    return static_cast<ValueId>(firsts[index] + value - steps[index].first_output);
  };
  for (const ValueId result : results) made.results.push_back(copy(copy, replaced(result)));
  return made;
}

StepSet Draft::needed_without(ValueId value) const {
  StepSet needed = 0;
  const auto need = [&](ValueId read) {
    if (read != value && values[read].step != kNone) needed |= StepSet{1} << values[read].step;
  };
  std::ranges::for_each(results, need);
  for (size_t index = steps.size(); index-- > 0;) {
    if ((needed >> index & 1) != 0) Step::each_read(steps[index], need);
  }
  return needed;
}

bool Draft::comes_from(ValueId value, ValueId source) const {
  bool is_read = value == source;
  for (StepSet cone = values[value].cone; cone != 0; cone &= cone - 1)
    Step::each_read(steps[std::countr_zero(cone)], [&](ValueId read) { is_read = is_read || read == source; });
  return is_read;
}

unsigned Draft::cost(StepSet set) const {
  unsigned total = 0;
  for (; set != 0; set &= set - 1) total += steps[std::countr_zero(set)].cost;
  return total;
}

bool Draft::is_well_formed() const {
  std::bitset<Access::kMost> is_made;
  return std::ranges::all_of(steps, [&](const Step& step) {
    const Operation& operation = step.operation();
    if (operation.access) {
      if (is_made[operation.access->number]) return false;
      is_made.set(operation.access->number);
    }
    if (!step.is_guarded()) return true;
    const Step& test = steps[values[step.test].step];
    const bool is_predicate = test.operation().role == Role::Predicate;
    for (size_t i = 0; i < operation.inputs.size(); ++i) {
      const Operation::Place& input = operation.inputs[i];
      if (input.operand >= 0 && input.operand == operation.outputs[0].operand && step.inputs[i] != step.otherwise)
        return false;
      if (input.kind == kFlags && is_predicate && step.inputs[i] != test.inputs[0]) return false;
    }
    return operation.outputs.size() == 1 && (!is_predicate || operation.form->conditions > 0);
  });
}

uint64_t Draft::hash() const {
  uint64_t hash = 0;
  for (const ValueId result : results) hash = term::mix(hash + values[result].hash);
  return hash;
}

}  // namespace whittle::search::inline WHITTLE_LANES::stochastic
