#include "heuristic/values.hpp"

#include "heuristic/extensions.hpp"
#include "support/error.hpp"
#include "term/walk.hpp"

namespace whittle::heuristic {
namespace {

constexpr size_t kMostSlots = 96;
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

Values::Values(const ir::BlockGraph& graph, const FlowGraph<BlockId>& flow, const analysis::Contract& contract,
               Frame frame)
    : graph_(graph),
      contract_(contract),
      isa_(*graph.function().isa),
      frame_(std::move(frame)),
      fixed_(RegSet(isa_.hazards).set(contract.target->abi.stack_pointer)) {
  const std::vector<FlowGraph<BlockId>::Loop> loops = flow.loops();
  auto loop = loops.begin();
  const auto extended = loops.empty() ? ir::PerBlock<RegSet>() : sign_extended_registers(graph, flow, contract);
  blocks_[ir::kEntry].entry = {.registers = contract.entry};
  for (const BlockId id : flow.order()) {
    Known& known = blocks_[id];
    if (loop != loops.end() && loop->head == id) enter(*loop++, extended[id], known.entry);
    pass_on(id, run_block(id, known.results), flow);
  }
}

/// Merges the state at the end of a block into its successors, but for the heads of the loops that it is in.
void Values::pass_on(BlockId id, State state, const FlowGraph<BlockId>& flow) {
  const auto go_to = [&](BlockId to, State arriving, const Term& fact) {
    if (flow.goes_back(id, to)) return;
    if (fact) learn(arriving, fact);
    if (knows(to)) {
      merge(blocks_[to].entry, arriving);
    } else {
      blocks_[to].entry = std::move(arriving);
    }
  };
  const ir::Terminator& end = graph_[id].end;
  const Term jumps = blocks_[id].results.back().jumps;
  if (end.taken) go_to(*end.taken, state, jumps);
  if (end.landing) go_to(*end.landing, state, {});
  for (const BlockId to : end.cases ? std::span(*end.cases) : std::span<const BlockId>()) go_to(to, state, jumps);
  if (end.next) go_to(*end.next, std::move(state), jumps ? ~jumps : jumps);
}

Values::State Values::run_block(BlockId id, std::vector<Result>& results) const {
  const ir::Block& block = graph_[id];
  State state = blocks_[id].entry;
  results.reserve(block.body.size() + 1);
  for (const ir::Instruction& insn : block.body) results.push_back(run(insn, state));
  results.push_back(block.end.jump ? run(*block.end.jump, state, false) : Result());
  return state;
}

const Values::Known& Values::solved(BlockId id) const {
  Known& known = blocks_[id];
  if (!knows(id)) {
    const bool inherits = graph_.has_one_predecessor(id) && knows(graph_.predecessors(id)[0]);
    const BlockId from = inherits ? graph_.predecessors(id)[0] : id;
    known.entry = inherits ? on_exit(from, graph_[from].end.taken == id) : State{.registers = contract_.entry};
    isa::each_member(inherits ? RegSet() : isa_.writable() & ~isa_.hazards,
                     [&](Reg reg) { known.entry.registers[reg] = unknown(contract_.entry[reg].width()); });
  }
  if (known.results.empty()) run_block(id, known.results);
  return known;
}

Values::State Values::before(Position at) const {
  const Known& known = solved(at.block);
  State state{.registers = known.entry.registers, .facts = known.entry.facts};
  for (const Result& result : std::span(known.results).first(at.index)) {
    for (const auto& [reg, value] : result.writes) state.registers[reg] = value;
  }
  return state;
}

Term Values::before(Position at, Reg reg) const {
  const Known& known = solved(at.block);
  for (size_t index = at.index; index-- > 0;) {
    for (const auto& [written, value] : std::views::reverse(known.results[index].writes)) {
      if (written == reg) return value;
    }
  }
  return known.entry.registers[reg];
}

Values::State Values::on_exit(BlockId id, bool is_taken) const {
  const Position end{.block = id, .index = graph_[id].body.size()};
  State state = before({.block = id, .index = end.index + 1});
  if (const Term& jumps = of(end).jumps) learn(state, is_taken ? jumps : ~jumps);
  return state;
}

Term Values::unknown(unsigned width) const {
  // Every function names its unknowns alike, so each is made only once.
  thread_local std::array<std::vector<Term>, term::kMaxWidth + 1> made;
  const size_t number = unknowns_++;
  std::vector<Term>& of_width = made.at(width);
  if (number >= of_width.size()) of_width.resize(number + 1);
  if (!of_width[number]) of_width[number] = term::permanent(term::variable(fmt::format("@unknown{}", number), width));
  return of_width[number];
}

void Values::keep_only_saves(State& state) const {
  const isa::Abi& abi = contract_.target->abi;
  std::erase_if(state.slots, [&](const auto& slot) {
    const std::optional<Reg> reg = isa_.register_of(slot.second);
    return !reg || (!abi.saved[*reg] && *reg != abi.link);
  });
}

/// Forgets what the iterations of a loop may change, but for which registers stay `extended`.
void Values::enter(const FlowGraph<BlockId>::Loop& loop, const RegSet& extended, State& state) const {
  const isa::Abi& abi = contract_.target->abi;
  RegSet changed;
  bool calls = false;
  bool loses_slots = false;
  for (const BlockId id : loop.body) {
    // What enters from the side goes round to the head. Its source comes earlier in reverse post-order, so it is known.
    if (id != loop.head && knows(id)) merge(state, blocks_[id].entry);
    const ir::Block& block = graph_[id];
    for (const ir::Instruction& insn : block.body) {
      const isa::Effect& effect = *insn.effect;
      changed |= effect.written;
      if (effect.target || effect.event == isa::Event::System) {
        changed |= contract_.unsafe_across(analysis::call_node(insn, abi));
        calls = true;
      }
      loses_slots = loses_slots || effect.sees_whole_frame() || effect.written[abi.stack_pointer];
      for (size_t i = 0; i < insn.frame_offsets.size(); ++i) {
        if (effect.accesses[i].is_store) drop_slots(state, insn.frame_offsets[i], effect.accesses[i].bytes());
      }
    }
    if (block.end.jump && !block.end.leaves()) changed |= block.end.jump->effect->written;
  }
  isa::each_member(changed & ~fixed_, [&](Reg reg) {
    Term& value = state.registers[reg];
    value = term::sext(unknown(extended[reg] ? abi.sign_extends : value.width()), value.width());
  });
  if (calls) std::erase_if(state.slots, [&](const auto& slot) { return !frame_.survives_calls(slot.first); });
  if (loses_slots) keep_only_saves(state);
}

void Values::merge(State& state, const State& other) const {
  Term either;
  const auto choose = [&](Term& mine, const Term& theirs) {
    if (mine == theirs || (theirs.is_const() && other.settled(mine) == theirs)) return;
    if (!either) either = unknown(1);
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

void Values::access(const ir::Instruction& insn, size_t number, const isa::Access& access, term::Substitution& now,
                    State& state) const {
  if (insn.frame_offsets.empty()) {
    if (access.is_store) return;
    const ir::Literals& literals = *graph_.function().literals;
    const std::optional<Term> literal =
        literals.by_label.empty() ? std::nullopt : literals.load(now(access.address), access.bytes());
    now.set(access.value, literal ? *literal : unknown(access.value.width()));
    return;
  }
  const int64_t offset = insn.frame_offsets[number];
  const auto slot = state.slots.find(offset);
  const bool is_held = slot != state.slots.end() && slot->second.width() == access.value.width();
  Term value = is_held ? slot->second : Term();
  if (access.is_store || !is_held) {
    value = access.is_store ? now(access.value) : unknown(access.value.width());
    drop_slots(state, offset, access.bytes());
    if (access.guard.is_ones() && state.slots.size() < kMostSlots && frame_.is_private(offset))
      state.slots[offset] = value;
  }
  if (!access.is_store) now.set(access.value, value);
}

Values::Result Values::run(const ir::Instruction& insn, State& state, bool is_call) const {
  const std::shared_ptr<const isa::Effect> aligned =
      insn.instruction.has_symbol() && insn.effect->touches_memory()
          ? shared_effect_of(graph_.function().literals->aligned(insn.instruction))
          : nullptr;
  const isa::Effect& effect = aligned ? *aligned : *insn.effect;
  Result result;
  term::Substitution now;
  if (effect.link || effect.reads.none()) now.set(isa_.pc, unknown(isa_.word));
  for (const Term& undefined : effect.undefined) now.set(undefined, unknown(undefined.width()));
  isa::each_member(effect.reads, [&](Reg reg) { now.set(isa_.registers[reg].value, state.registers[reg]); });
  for (size_t i = 0; i < effect.accesses.size(); ++i) access(insn, i, effect.accesses[i], now, state);
  if (!effect.jumps.is_const()) result.jumps = now(effect.jumps);
  // Where a jump that has a predicate is not taken, it changes nothing.
  if (!effect.predicate || !effect.target || is_call) {
    for (const auto& [reg, value] : effect.writes) result.writes.emplace_back(reg, now(value));
  }
  if ((is_call && effect.target) || effect.event == isa::Event::System) {
    isa::each_member(contract_.unsafe_across(analysis::call_node(insn, contract_.target->abi)) & ~fixed_,
                     [&](Reg reg) { result.writes.emplace_back(reg, unknown(state.registers[reg].width())); });
    std::erase_if(state.slots, [&](const auto& slot) { return !frame_.survives_calls(slot.first); });
  }
  for (const auto& [reg, value] : result.writes) state.registers[reg] = value;
  if (effect.sees_whole_frame()) keep_only_saves(state);
  return result;
}

void Values::update(const ir::Change& change, const std::function<bool(BlockId, Reg)>& is_needed) {
  RegSet touched;
  RegSet read;
  size_t edited = 0;
  for (const auto& [id, entry] : change.entries) {
    if (entry.before.block == entry.after.block) continue;
    ++edited;
    blocks_[id].results.clear();
    ir::each_difference(entry, [&](const ir::Instruction& insn) {
      touched |= insn.effect->written;
      read |= insn.effect->reads;
    });
  }
  const RegSet adapted_elsewhere = edited > 1 ? read : RegSet();
  for (const auto& [id, entry] : change.entries) {
    if (!entry.after.block || entry.before.block == entry.after.block) continue;
    for (const BlockId next : entry.after.block->end.successors()) {
      isa::each_member(touched & ~fixed_, [&](Reg reg) {
        if (adapted_elsewhere[reg] || !is_needed(next, reg)) forget_from(next, reg);
      });
    }
  }
}

/// Makes a register unknown from the start of a block on, as far as it is not written again.
void Values::forget_from(BlockId first, Reg reg) {
  const Term forgotten = unknown(contract_.entry[reg].width());
  for (std::vector<BlockId> pending{first}; !pending.empty();) {
    const BlockId id = pending.back();
    pending.pop_back();
    Known& known = blocks_[id];
    if (!knows(id) || known.forgotten[reg]) continue;
    known.forgotten.set(reg);
    known.entry.registers[reg] = forgotten;
    const auto reads = [&](const ir::Instruction& insn) { return insn.effect->reads[reg]; };
    const auto writes = [&](const ir::Instruction& insn) { return insn.effect->written[reg]; };
    if (std::ranges::any_of(graph_[id].body, reads)) known.results.clear();
    if (std::ranges::none_of(graph_[id].body, writes))
      std::ranges::copy(graph_[id].end.successors(), back_inserter(pending));
  }
}

std::vector<Term> operands_in(const Values::State& state, const isa::Instruction& instruction) {
  std::vector<Term> found;
  for (const isa::Port& port : instruction.form->meaning().ports)
    found.push_back(state.registers[instruction.register_at(port)]);
  return found;
}

std::vector<std::vector<Term>> operands_of(const ir::Function& function, const analysis::Contract& contract) try {
  std::vector<std::vector<Term>> all(function.insns.size());
  std::vector<bool> is_seen(all.size());
  const ir::BlockGraph graph = blocks_of(function, contract);
  const FlowGraph<BlockId> flow = graph.flow();
  const Values values(graph, flow, contract, {});
  for (const BlockId id : flow.order()) {
    Values::State state = values.before({.block = id, .index = 0});
    for (size_t index = 0; index < graph[id].size(); ++index) {
      const size_t origin = graph[id][index].origin.value_or(0);
      std::vector<Term> operands = operands_in(state, graph[id][index].instruction);
      // A delay slot may be in two blocks.
      all[origin] = !is_seen[origin] || all[origin] == operands ? std::move(operands) : std::vector<Term>();
      is_seen[origin] = true;
      for (const auto& [reg, value] : values.of({.block = id, .index = index}).writes) state.registers[reg] = value;
    }
  }
  return all;
} catch (const Unsupported&) {
  return std::vector<std::vector<Term>>(function.insns.size());
}

}  // namespace whittle::heuristic
