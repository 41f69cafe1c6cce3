#include "code/values.hpp"

#include <fmt/format.h>

#include "code/literals.hpp"
#include "term/walk.hpp"

namespace whittle::code {

Values::Values(const Function& function, const Flow& flow, const Contract& contract)
    : function_(function), contract_(contract), steps_(function.steps.size()) {
  const std::vector<Loop> loops = flow.loops();
  const RegSet fixed = RegSet(function.isa->hazards).set(contract.target->abi.stack_pointer);
  std::map<size_t, State> states{{0, {.registers = contract.entry, .slots = {}}}};
  for (const size_t index : flow.order()) {
    const Node& node = flow[index];
    State state = std::move(states.extract(index).mapped());
    if (const auto loop = std::ranges::find(loops, index, &Loop::head); loop != loops.end())
      forget(state, contract.changed_in(*loop, function, flow) & ~fixed);
    run(index, state);
    const bool may_skip_slot = !function.steps[index].effect->skips_slot.is_zero();
    const State passed = may_skip_slot ? state : State{};
    if (node.size == 2) run(index + 1, state);
    if (node.transfer == Transfer::Call || function.steps[index].effect->event == isa::Event::System)
      forget(state, (contract.callee(node).clobbers | contract.stranger(node).clobbers) & ~fixed);
    std::vector ways{std::pair(node.target, true), std::pair(node.next, false), std::pair(node.landing, true)};
    for (const Case& one : node.cases) ways.emplace_back(one.step, true);
    for (const auto& [successor, is_taken] : ways) {
      if (!successor || flow.goes_back(index, *successor)) continue;
      const State& arriving = may_skip_slot && !is_taken && node.transfer != Transfer::Call ? passed : state;
      if (const auto [known, is_new] = states.emplace(*successor, arriving); !is_new) merge(known->second, arriving);
    }
  }
}

Term Values::unknown(unsigned width) { return term::variable(fmt::format("@unknown{}", unknowns_++), width); }

/// Of the frame, only saved registers are known to outlast a call or the turns of a loop.
void Values::forget(State& state, const RegSet& registers) {
  const isa::Abi& abi = contract_.target->abi;
  for (const Reg reg : isa::members(registers)) state.registers[reg] = unknown(state.registers[reg].width());
  std::erase_if(state.slots, [&](const auto& slot) {
    const std::optional<Reg> reg = function_.isa->register_of(slot.second);
    return !reg || (!abi.saved[*reg] && *reg != abi.link);
  });
}

void Values::merge(State& state, const State& other) {
  const Term either = unknown(1);
  const auto choose = [&](Term& mine, const Term& theirs) {
    mine = mine == theirs ? mine : term::ite(either, mine, theirs);
  };
  for (size_t reg = 0; reg < state.registers.size(); ++reg) choose(state.registers[reg], other.registers[reg]);
  std::erase_if(state.slots, [&](const auto& slot) {
    const auto twin = other.slots.find(slot.first);
    return twin == other.slots.end() || twin->second.width() != slot.second.width();
  });
  for (auto& [offset, value] : state.slots) choose(value, other.slots.at(offset));
}

std::optional<int64_t> Values::make(const isa::Access& access, term::Substitution& now, State& state) {
  const Term address = now(access.address);
  const Term distance = address - contract_.entry[contract_.target->abi.stack_pointer];
  const int64_t offset = term::as_signed(distance.value(), distance.width());
  const auto slot = distance.is_const() ? state.slots.find(offset) : state.slots.end();
  const bool is_held = slot != state.slots.end() && slot->second.width() == access.value.width();
  Term value = access.is_store ? now(access.value) : function_.literals->load(address, access.bytes()).value_or(Term());
  if (!value) value = is_held ? slot->second : unknown(access.value.width());
  if (!access.is_store) now.set(access.value, value);
  if (!distance.is_const()) return std::nullopt;
  std::erase_if(state.slots, [&](const auto& other) {
    return other.first < offset + access.bytes() && offset < other.first + (other.second.width() / 8);
  });
  if (access.guard.is_ones()) state.slots[offset] = value;
  return offset;
}

void Values::run(size_t index, State& state) {
  const Step& step = function_.steps[index];
  const isa::Effect effect =
      step.instruction.has_symbol() ? effect_of(function_.literals->aligned(step.instruction)) : *step.effect;
  Known known{.before = state.registers, .writes = {}, .offsets = {}};
  term::Substitution now;
  now.set(function_.isa->pc, unknown(function_.isa->word));
  for (const Term& undefined : effect.undefined) now.set(undefined, unknown(undefined.width()));
  for (const Reg reg : isa::members(effect.reads)) now.set(function_.isa->registers[reg].value, state.registers[reg]);
  for (const isa::Access& access : effect.accesses) known.offsets.push_back(make(access, now, state));
  for (const auto& [reg, value] : effect.writes) {
    // Where a jump that has a predicate is not taken, it changes nothing.
    if (effect.predicate && effect.target && !step.link()) break;
    state.registers[reg] = known.writes.emplace_back(reg, now(value)).second;
  }
  if (!steps_[index].before.empty()) {
    State either{.registers = std::move(known.before), .slots = {}};
    merge(either, {.registers = steps_[index].before, .slots = {}});
    known = {.before = std::move(either.registers), .writes = {}, .offsets = std::move(known.offsets)};
  }
  steps_[index] = std::move(known);
}

}  // namespace whittle::code
