#include "heuristic/values.hpp"

#include <fmt/format.h>

#include "support/text.hpp"

namespace whittle::heuristic {

namespace {

constexpr size_t kMostFacts = 8;

void drop_slots(Values::State& state, int64_t offset, unsigned bytes) {
  std::erase_if(state.slots, [&](const auto& slot) {
    return slot.first < offset + bytes && offset < slot.first + (slot.second.width() / 8);
  });
}

void learn(Values::State& state, const Term& fact) {
  if (fact.is(term::Op::And) && state.facts.size() < kMostFacts) {
    for (const Term& part : fact.args()) learn(state, part);
  }
  if (fact.is_const() || contains(state.facts, fact)) return;
  if (state.facts.size() >= kMostFacts) state.facts.erase(state.facts.begin());
  state.facts.push_back(fact);
}

Term settle(const Term& value, const std::vector<Term>& facts, int depth) {
  if (value.is_const() || facts.empty()) return value;
  const Term opposite = value.width() == 1 ? ~value : Term();
  for (const Term& fact : facts) {
    if (fact == value || fact == opposite) return term::truth(fact == value);
    if (fact.is(term::Op::Eq) && fact[0] == value && fact[1].is_const()) return fact[1];
  }
  if (depth == 0 || value.args().empty()) return value;
  term::Shape shape = term::shape_of(value);
  for (size_t i = 0; i < shape.arity(); ++i) shape.args.at(i) = settle(value[i], facts, depth - 1);
  if (std::ranges::equal(value.args(), std::span(shape.args).first(shape.arity()))) return value;
  const Term made = term::make(std::move(shape));
  return made.is_const() ? made : value;
}

}  // namespace

Term Values::State::settled(const Term& value) const { return settle(value, facts, 2); }

Values::Values(const ir::Function& function, const analysis::Cfg& cfg, const analysis::Contract& contract,
               Privacy is_private, Privacy survives_calls)
    : function_(function),
      cfg_(cfg),
      contract_(contract),
      is_private_(std::move(is_private)),
      survives_calls_(std::move(survives_calls)),
      fixed_(RegSet(function.isa->hazards).set(contract.target->abi.stack_pointer)),
      insns_(function.insns.size()) {
  const std::vector<analysis::Loop> loops = cfg.loops();
  auto loop = loops.begin();
  std::map<size_t, State> states{{0, {.registers = contract.entry}}};
  for (const size_t index : cfg.order()) {
    const analysis::Node& node = cfg[index];
    State state = std::move(states.extract(index).mapped());
    if (loop != loops.end() && loop->head == index) enter(*loop++, state);
    record(index, state);
    const bool skips_slot =
        !function.insns[index].effect->skips_slot.is_zero() && node.transfer != analysis::Transfer::Call;
    const State passed = skips_slot ? state : State{};
    if (node.size == 2) record(index + 1, state);
    const auto go_to = [&](std::optional<size_t> to, bool is_taken) {
      if (!to || cfg.goes_back(index, *to)) return;
      State arriving = skips_slot && !is_taken ? passed : state;
      finish(index, insns_[index].jumps, is_taken, arriving);
      if (const auto known = states.find(*to); known != states.end()) {
        merge(known->second, arriving);
      } else {
        states.emplace(*to, std::move(arriving));
      }
    };
    go_to(node.target, true);
    go_to(node.next, false);
    go_to(node.landing, true);
    for (const analysis::Case& one : node.cases) go_to(one.insn, true);
  }
}

Values::State Values::after(size_t node, State state, bool is_taken) const {
  const Term jumps = run(node, state).jumps;
  if (cfg_[node].size == 2 && (is_taken || function_.insns[node].effect->skips_slot.is_zero())) run(node + 1, state);
  finish(node, jumps, is_taken, state);
  return state;
}

std::vector<Term> Values::operands(size_t insn) const {
  const isa::Instruction& instruction = function_.insns[insn].instruction;
  std::vector<Term> found;
  for (const isa::Port& port : instruction.form->meaning().ports)
    found.push_back(insns_[insn].before.registers[instruction.register_at(port)]);
  return found;
}

void Values::finish(size_t node, const Term& jumps, bool is_taken, State& state) const {
  const analysis::Node& own = cfg_[node];
  if (own.transfer == analysis::Transfer::Call || function_.insns[node].effect->event == isa::Event::System) {
    forget(state, contract_.unsafe_across(own));
    yield_to_callee(state);
  } else if (jumps) {
    learn(state, is_taken ? jumps : ~jumps);
  }
}

Term Values::unknown(unsigned width) const { return term::variable(fmt::format("@unknown{}", unknowns_++), width); }

bool Values::is_save(const Term& value) const {
  const isa::Abi& abi = contract_.target->abi;
  const std::optional<Reg> reg = function_.isa->register_of(value);
  return reg && (abi.saved[*reg] || *reg == abi.link);
}

void Values::forget(State& state, const RegSet& registers) const {
  for (const Reg reg : isa::members(registers & ~fixed_)) state.registers[reg] = unknown(state.registers[reg].width());
}

void Values::yield_to_callee(State& state) const {
  std::erase_if(state.slots, [&](const auto& slot) { return !survives_calls_(slot.first); });
}

/// Forgets what the turns of a loop may change.
void Values::enter(const analysis::Loop& loop, State& state) const {
  forget(state, contract_.changed_in(loop, function_, cfg_));
  const Term& stack = contract_.entry[contract_.target->abi.stack_pointer];
  if (loop.has_side_entry) state.facts.clear();
  bool loses_all = loop.has_side_entry;
  for (const size_t node : loop.body) {
    if (cfg_[node].transfer == analysis::Transfer::Call) yield_to_callee(state);
    for (const ir::Instruction& insn : std::span(function_.insns).subspan(node, cfg_[node].size)) {
      loses_all = loses_all || insn.is_opaque() || insn.effect->written[contract_.target->abi.stack_pointer];
      for (const isa::Access& access : insn.effect->accesses) {
        if (!access.is_store) continue;
        term::Substitution now;
        for (const Reg reg : isa::members(insn.effect->reads))
          now.set(function_.isa->registers[reg].value, state.registers[reg]);
        if (const Term offset = now(access.address) - stack; offset.is_const())
          drop_slots(state, term::as_signed(offset.value(), offset.width()), access.bytes());
      }
    }
  }
  if (loses_all) std::erase_if(state.slots, [&](const auto& slot) { return !is_save(slot.second); });
}

void Values::merge(State& state, const State& other) const {
  const Term either = unknown(1);
  const auto choose = [&](Term& mine, const Term& theirs) {
    if (mine == theirs || (theirs.is_const() && other.settled(mine) == theirs)) return;
    mine = mine.is_const() && state.settled(theirs) == mine ? theirs : term::ite(either, mine, theirs);
  };
  for (size_t reg = 0; reg < state.registers.size(); ++reg) choose(state.registers[reg], other.registers[reg]);
  std::erase_if(state.slots, [&](const auto& slot) {
    const auto twin = other.slots.find(slot.first);
    return twin == other.slots.end() || twin->second.width() != slot.second.width();
  });
  for (auto& [offset, value] : state.slots) choose(value, other.slots.at(offset));
  std::erase_if(state.facts, [&](const Term& fact) { return !contains(other.facts, fact); });
}

std::optional<int64_t> Values::make(const isa::Access& access, term::Substitution& now, State& state) const {
  const Term address = now(access.address);
  const Term distance = address - contract_.entry[contract_.target->abi.stack_pointer];
  const int64_t offset = term::as_signed(distance.value(), distance.width());
  const auto slot = distance.is_const() ? state.slots.find(offset) : state.slots.end();
  const bool is_held = slot != state.slots.end() && slot->second.width() == access.value.width();
  Term value = access.is_store ? now(access.value) : function_.literals->load(address, access.bytes()).value_or(Term());
  if (!value) value = is_held ? slot->second : unknown(access.value.width());
  if (!access.is_store) now.set(access.value, value);
  if (!distance.is_const()) return std::nullopt;
  if (access.is_store || !is_held) drop_slots(state, offset, access.bytes());
  if (access.guard.is_ones() && is_private_(offset)) state.slots[offset] = value;
  return offset;
}

Values::Known Values::run(size_t index, State& state) const {
  const ir::Instruction& insn = function_.insns[index];
  const std::optional<isa::Effect> aligned =
      insn.instruction.has_symbol() && insn.effect->touches_memory()
          ? std::optional(effect_of(function_.literals->aligned(insn.instruction)))
          : std::nullopt;
  const isa::Effect& effect = aligned ? *aligned : *insn.effect;
  Known known{.before = state};
  term::Substitution now;
  now.set(function_.isa->pc, unknown(function_.isa->word));
  for (const Term& undefined : effect.undefined) now.set(undefined, unknown(undefined.width()));
  for (const Reg reg : isa::members(effect.reads)) now.set(function_.isa->registers[reg].value, state.registers[reg]);
  for (const isa::Access& access : effect.accesses) known.offsets.push_back(make(access, now, state));
  if (!effect.jumps.is_const()) known.jumps = now(effect.jumps);
  for (const auto& [reg, value] : effect.writes) {
    // Where a jump that has a predicate is not taken, it changes nothing.
    if (effect.predicate && effect.target && !insn.link()) break;
    state.registers[reg] = known.writes.emplace_back(reg, now(value)).second;
  }
  if (insn.is_opaque()) std::erase_if(state.slots, [&](const auto& slot) { return !is_save(slot.second); });
  return known;
}

void Values::record(size_t index, State& state) {
  Known known = run(index, state);
  if (!insns_[index].before.registers.empty()) {
    merge(known.before, insns_[index].before);
    known.writes.clear();
  }
  insns_[index] = std::move(known);
}

}  // namespace whittle::heuristic
