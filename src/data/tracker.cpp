#include "data/tracker.hpp"

#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::data {
namespace {

using term::Op;
using term::Term;
using Tracks = std::map<size_t, Tracker::Track>;

bool has_only_symbols(const Term& value) {
  return std::ranges::all_of(term::variables(value),
                             [](const Term& part) { return isa::symbol_name(part).has_value(); });
}

void join_tracks(Tracks& tracks, const Tracks& others) {
  for (const auto& [origin, other] : others) {
    Tracker::Track& track = tracks.emplace(origin, other).first->second;
    track.is_indexed = track.is_indexed || other.is_indexed || track.value != other.value;
    track.is_computed = track.is_computed && other.is_computed;
    track.is_stale = track.is_stale && other.is_stale;
  }
}

/// Whether it only clears the low bits of an address, as some loads and jumps do.
bool aligns_down(const Term& value) {
  constexpr term::Bits kLowBits = 7;
  return value.is(Op::And) && value[1].is_const() && (value[1].value() | kLowBits) == term::ones(value.width());
}

}  // namespace

void Tracker::Held::join(const Held& other) {
  if (known != other.known) known = {};
  join_tracks(tracks, other.tracks);
  join_tracks(tables, other.tables);
  is_in_frame = is_in_frame || other.is_in_frame;
  is_arithmetic = is_arithmetic || other.is_arithmetic;
}

Tracker::Tracker(const isa::Target& target, std::span<const Step> steps, const std::map<isa::Reg, Term>& entry,
                 Literals literals)
    : isa_(*target.isa), abi_(target.abi), steps_(steps), literals_(std::move(literals)), before_(steps.size()) {
  State start(isa_.registers.size());
  start[abi_.stack_pointer] = std::make_shared<Held>(Held{.is_in_frame = true});
  for (const auto& [reg, value] : entry)
    start[reg] = std::make_shared<Held>(Held{.known = value, .tracks = {{kEntry, {.value = value}}}});
  // An instruction that no known path reaches starts in the function's entry state.
  for (size_t index = 0; index < steps.size(); ++index) {
    if (before_[index].empty()) arrive(index, start);
    while (!pending_.empty()) visit(pending_.extract(pending_.begin()).value());
  }
  is_settled_ = true;
  for (size_t index = 0; index < steps.size(); ++index) visit(index);
}

Tracks Tracker::tracks(size_t step, isa::Reg reg) const {
  return before_[step][reg] ? before_[step][reg]->tracks : Tracks();
}

Term Tracker::known(size_t step, isa::Reg reg) const { return before_[step][reg] ? before_[step][reg]->known : Term(); }

void Tracker::arrive(size_t index, const State& state) {
  if (index >= steps_.size() || is_settled_) return;
  State& known = before_[index];
  if (known.empty()) {
    known = state;
    pending_.insert(index);
  }
  for (size_t reg = 0; reg < state.size(); ++reg) {
    if (known[reg] == state[reg]) continue;
    Held joined = known[reg] ? *known[reg] : Held();
    joined.join(state[reg] ? *state[reg] : Held());
    if (known[reg] ? joined == *known[reg] : joined == Held()) {
      // Sharing the pointer makes the next comparison cheap.
      if (state[reg] && joined == *state[reg]) known[reg] = state[reg];
      continue;
    }
    known[reg] = state[reg] && joined == *state[reg] ? state[reg] : std::make_shared<Held>(joined);
    pending_.insert(index);
  }
}

void Tracker::visit(size_t index) {
  const Step& step = steps_[index];
  const State before = before_[index];
  const State after = run(index, before);
  if (step.effect.has_slot) {
    arrive(index + 1, after);
    if (!step.effect.skips_slot.is_zero()) arrive(index + 2, after);
  } else {
    transfer(index > 0 && steps_[index - 1].effect.has_slot ? index - 1 : index, index + 1, after);
  }
  if (step.is_predicated) arrive(index + 1, before);
}

void Tracker::transfer(size_t jump, size_t next, State state) {
  const Step& step = steps_[jump];
  // A callee in another register window knows the arguments by other names.
  const isa::RegSet arguments =
      isa_.window == nullptr ? abi_.all_arguments() | abi_.indirect_arguments : isa_.writable();
  if (step.may_leave) {
    const bool returns = step.effect.reads[abi_.link] && !step.is_call;
    hand_over(jump, state, returns ? abi_.all_results() : arguments | abi_.all_results());
  }
  const bool is_event = step.effect.event != isa::Event::None && step.effect.event != isa::Event::Trap;
  if (is_event) hand_over(jump, state, isa_.writable());
  if (!step.effect.jumps.is_ones() && !is_event) arrive(next, state);
  if (step.is_call || is_event) {
    // A callee may preserve any register, and a compiler that knows this may rely on it.
    for (size_t reg = 0; reg < state.size(); ++reg) {
      if (!state[reg] || abi_.saved[reg] || abi_.reserved[reg]) continue;
      Held held = *state[reg];
      held.known = {};
      for (auto& [origin, track] : held.tracks) track.is_stale = true;
      if (held != *state[reg]) state[reg] = std::make_shared<Held>(std::move(held));
    }
    arrive(next, state);
  }
  for (const size_t target : step.targets) arrive(target, state);
}

void Tracker::hand_over(size_t index, const State& state, const isa::RegSet& registers) {
  for (size_t reg = 0; reg < state.size(); ++reg) {
    if (state[reg] && registers[reg] && !abi_.reserved[reg]) note(Use::Kind::Escape, index, state[reg]->tracks);
  }
}

Tracker::State Tracker::run(size_t index, const State& before) {
  const isa::Effect& effect = steps_[index].effect;
  for (const isa::Access& access : effect.accesses) {
    const Held address = follow(index, access.address, before);
    note(Use::Kind::Access, index, address.tracks, access.bytes());
    if (access.is_store)
      note(address.is_in_frame ? Use::Kind::Spill : Use::Kind::Escape, index,
           follow(index, access.value, before).tracks);
  }
  State after = before;
  const bool only_compares = (effect.written & ~isa_.flags).none();
  for (const auto& [reg, value] : effect.writes) {
    after[reg] = nullptr;
    if (isa_.flags[reg] && !only_compares) continue;
    Held held = follow(index, value, before);
    if (value.is_const() && steps_[index].is_origin) held.tracks[index] = {.value = value};
    if (value.width() == isa_.word && held != Held() && (!effect.target || reg != abi_.link))
      after[reg] = std::make_shared<Held>(std::move(held));
  }
  if (effect.target) {
    const bool is_direct = effect.reads.none() && !effect.touches_memory();
    const Held jump = is_direct ? Held() : follow(index, effect.target, before);
    follow(index, effect.jumps, before);
    note(Use::Kind::Jump, index, jump.tracks);
    note(Use::Kind::Table, index, jump.tables);
    if (is_settled_ && jump.is_arithmetic) computed_jumps_.insert(index);
  }
  return after;
}

Tracker::Held Tracker::follow(size_t index, const Term& value, const State& state) {
  if (value.is_const()) return {.known = value};
  if (const std::optional<isa::Reg> reg = isa_.register_of(value)) return state[*reg] ? *state[*reg] : Held();
  if (has_only_symbols(value))
    return {.known = value, .tracks = steps_[index].is_origin ? Tracks{{index, {.value = value}}} : Tracks()};
  for (const isa::Access& access : steps_[index].effect.accesses) {
    if (!access.is_store && term::mentions(value, access.value)) return follow_load(index, access, state);
  }
  if (value.is(Op::Add) || value.is(Op::Sub) || aligns_down(value)) return follow_sum(index, value, state);
  if (value.is(Op::Ite)) {
    follow(index, value[0], state);
    Held held = follow(index, value[1], state);
    held.join(follow(index, value[2], state));
    return held;
  }
  return follow_operation(index, value, state);
}

Tracker::Held Tracker::follow_operation(size_t index, const Term& value, const State& state) {
  Held held{.is_arithmetic = true};
  term::Substitution known;
  bool is_known = true;
  const bool is_test = (value.is(Op::ZExt) ? value[0] : value).width() == 1;
  for (const Term& part : term::variables(value)) {
    const Held operand = part == value ? Held() : follow(index, part, state);
    note(is_test ? Use::Kind::Escape : Use::Kind::Operand, index, operand.tracks);
    is_known = is_known && operand.known;
    if (operand.known) known.set(part, operand.known);
    if (!is_test) join_tracks(held.tracks, operand.tracks);
  }
  for (auto& [origin, track] : held.tracks) track.is_indexed = track.is_computed = true;
  if (is_known) held.known = known(value);
  return held;
}

Tracker::Held Tracker::follow_sum(size_t index, const Term& value, const State& state) {
  const std::array<Held, 2> operands{follow(index, value[0], state), follow(index, value[1], state)};
  const auto with = [&](size_t side, const Term& own) {
    return side == 0 ? term::binary(value.op(), own, operands[1].known)
                     : term::binary(value.op(), operands[0].known, own);
  };
  Held held;
  if (operands[0].known && operands[1].known) held.known = with(0, operands[0].known);
  for (const size_t side : {0, 1}) {
    Held part = operands[side];
    for (auto& [origin, track] : part.tracks) {
      track.is_indexed = track.is_indexed || !operands[1 - side].known;
      if (operands[1 - side].known && !track.is_computed) track.value = with(side, track.value);
    }
    join_tracks(held.tracks, part.tracks);
    join_tracks(held.tables, part.tables);
    held.is_in_frame = held.is_in_frame || part.is_in_frame;
  }
  held.is_arithmetic = aligns_down(value) ? operands[0].is_arithmetic : !held.known;
  return held;
}

Tracker::Held Tracker::follow_load(size_t index, const isa::Access& load, const State& state) {
  // Less than a word is no pointer to a function, but half of 64 bits may be the entry of a table.
  const bool is_whole = load.value.width() == isa_.word;
  if (!is_whole && (load.value.width() != 32 || isa_.word < 32)) return {.is_arithmetic = true};
  const Held address = follow(index, load.address, state);
  const bool may_be_literal = is_whole && address.known;
  if (const std::optional<Term> literal = may_be_literal ? literals_(address.known, load.bytes()) : std::nullopt) {
    if (is_settled_) loaded_literals_[index] = {*literal, address.known};
    return {.known = *literal, .tracks = {{index, {.value = *literal}}}};
  }
  Held held{.tables = address.tracks};
  held.is_arithmetic = !is_whole;
  std::erase_if(held.tables, [](const auto& from) { return !from.second.is_indexed || from.second.is_computed; });
  return held;
}

void Tracker::note(Use::Kind kind, size_t index, const Tracks& tracks, unsigned bytes) {
  if (!is_settled_) return;
  for (const auto& [origin, track] : tracks)
    uses_.push_back({.kind = kind, .step = index, .origin = origin, .track = track, .bytes = bytes});
}

}  // namespace whittle::data
