#include "opt/timing/taint.hpp"

#include <fmt/format.h>

#include "heuristic/values.hpp"
#include "sim/cost.hpp"
#include "support/text.hpp"

namespace whittle::opt {
namespace {

using ir::BlockId;
using term::Term;

/// Rewrites the terms of `heuristic::Values` into terms that mean the same in every version of a function. It numbers
/// the values that it does not know, and those numbers change with the code. A loaded value is named after its address
/// instead. A term with any other unknown has no exact form.
class ExactTerms {
 public:
  ExactTerms(const analysis::Contract& contract, SourceTable& table) : table_(table) {
    for (const Term& input : term::variables(contract.entry)) is_exact_[input] = true;
  }

  /// Null if the term has no exact form.
  Term of(const Term& value) {
    const auto is_known = [&](const Term& part) { return is_exact_.contains(part); };
    term::post_order(value, is_known, [&](const Term& part) {
      const bool is_exact = part.is(term::Op::Var)
                                ? isa::symbol_name(part).has_value()
                                : std::ranges::all_of(part.args(), [&](const Term& arg) { return is_exact_[arg]; });
      is_exact_[part] = is_exact;
    });
    return is_exact_[value] ? renaming_(value) : Term();
  }

  /// Names the unknown that a load from an exact address has given.
  void name_load(const Term& unknown, const Term& address) {
    if (is_exact_.try_emplace(unknown, true).second)
      renaming_.set(unknown, term::variable(fmt::format("load{}", static_cast<size_t>(table_.loaded_from(address))),
                                            unknown.width()));
  }

 private:
  SourceTable& table_;
  term::TermMap<bool> is_exact_;
  term::Substitution renaming_;
};

class TaintAnalysis {
 public:
  TaintAnalysis(const sim::Model& model, const ir::Function& function, const analysis::Contract& contract,
                SourceTable& table, Taint taint)
      : model_(model),
        function_(function),
        isa_(*function.isa),
        contract_(contract),
        graph_(heuristic::blocks_of(function, contract)),
        flow_(graph_.flow()),
        values_(graph_, flow_, contract, {.survives_calls = [](int64_t) { return false; }}),
        table_(table),
        taint_(taint),
        exact_(contract, table) {}

  std::vector<Leak> leaks() {
    State& entry = states_[ir::kEntry].emplace();
    for (const isa::Register& reg : isa_.registers)
      entry.registers.push_back(reg.value.is_const() ? Sources() : table_.named(reg.name));
    for (const BlockId id : flow_.order()) name_loads_in(id);
    // A branch's condition also reaches the joins after it directly, and not by way of the states between.
    do {
      has_new_condition_ = false;
      flow_.solve_forward([&](BlockId id) {
        has_grown_ = false;
        visit(id);
        return has_grown_;
      });
    } while (has_new_condition_ && flow_.has_loop() && taint_ == Taint::DataAndControl);
    std::vector<Leak> all;
    for (const BlockId id : flow_.order()) std::ranges::move(leaks_in_[id], std::back_inserter(all));
    return all;
  }

 private:
  /// The block of a branch, and whether the branch is taken.
  using Decision = std::pair<BlockId, bool>;
  struct State {
    std::vector<Sources> registers;
    absl::btree_map<int64_t, Sources> frame;  ///< By the offset of each byte from the stack pointer on entry.
    std::vector<Decision> decisions;          ///< Those that all paths to here have made, sorted.

    void decide(const Decision& decision) {
      const auto place = std::ranges::lower_bound(decisions, decision);
      if (place == decisions.end() || *place != decision) decisions.insert(place, decision);
    }
  };

  /// Says whether `to` has grown.
  bool add_sources(Sources& to, Sources more) const {
    if (to == more) return false;
    const Sources before = std::exchange(to, table_.both(to, more));
    return to != before;
  }

  void visit(BlockId id) {
    const ir::Block& block = graph_[id];
    const ir::Terminator& end = block.end;
    State state = states_[id].value_or(State());
    std::optional<State> passing;
    const size_t predicated = start_of_predicated_run(block);
    held_ = values_.before({.block = id, .index = 0});
    leaks_.clear();
    for (size_t index = 0; index < block.size(); ++index) {
      const ir::Instruction& insn = block[index];
      const isa::Effect& effect = *insn.effect;
      const heuristic::Values::Result& result = values_.of({.block = id, .index = index});
      const bool is_last = index == block.body.size();
      if (index == predicated) passing = state;
      if (!effect.jumps.is_const()) {
        const Sources condition = sources_of(effect.jumps, state);
        if (is_last) has_new_condition_ |= add_sources(conditions_[id], condition);
        leaks_.push_back({.statement = insn.statement, .sources = condition, .exact = exact_.of(result.jumps)});
      }
      if (is_last && end.is(ir::Terminator::Kind::Table))
        leaks_.push_back(
            {.kind = Leak::Kind::Table, .statement = insn.statement, .sources = sources_of(effect.target, state)});
      run(insn, state);
      if ((effect.target && !is_last) || effect.event == isa::Event::System)
        call(analysis::call_node(insn, contract_.target->abi), state);
      for (const auto& [reg, value] : result.writes) held_.registers[reg] = value;
    }
    leaks_in_[id] = std::move(leaks_);
    leave(id, std::move(state), std::move(passing));
  }

  /// `passing` is the state where the block's jump is not taken, if that differs.
  void leave(BlockId id, State state, std::optional<State> passing) {
    const ir::Terminator& end = graph_[id].end;
    const bool is_conditional = end.jump && !end.jump->effect->jumps.is_const();
    if (is_conditional) {
      if (!passing) passing = state;
      passing->decide({id, false});
      state.decide({id, true});
    }
    if (end.next) arrive(*end.next, passing ? *passing : state);
    if (end.taken) arrive(*end.taken, state);
    if (end.landing) arrive(*end.landing, state);
    for (const BlockId to : end.cases ? std::span(*end.cases) : std::span<const BlockId>()) arrive(to, state);
  }

  /// The first of the instructions up to a block's jump that all have its predicate. Where the jump is not taken, none
  /// of them has run. It is past the end if the jump has no predicate.
  size_t start_of_predicated_run(const ir::Block& block) const {
    if (!block.end.jump || !block.end.jump->effect->predicate) return block.size();
    size_t first = block.body.size();
    for (; first > 0; --first) {
      const isa::Effect& before = *block[first - 1].effect;
      if (before.predicate != block.end.jump->effect->predicate || before.transfers() ||
          (before.written & isa_.flags).any())
        break;
    }
    return first;
  }

  /// A term of an instruction's effect, with the values that the registers have before the instruction.
  Term value_of(const ir::Instruction& insn, const Term& value) const {
    term::Substitution now;
    isa::each_member(insn.effect->reads,
                     [&](isa::Reg reg) { now.set(isa_.registers[reg].value, held_.registers[reg]); });
    return now(value);
  }

  void name_loads_in(BlockId id) {
    held_ = values_.before({.block = id, .index = 0});
    for (size_t index = 0; index < graph_[id].size(); ++index) {
      const heuristic::Values::Result& result = values_.of({.block = id, .index = index});
      name_loads(graph_[id][index], result);
      for (const auto& [reg, value] : result.writes) held_.registers[reg] = value;
    }
  }

  void name_loads(const ir::Instruction& insn, const heuristic::Values::Result& result) {
    const isa::Effect& effect = *insn.effect;
    // A reload from the frame may give a value that is older than this instruction.
    if (result.writes.size() != effect.writes.size() || !insn.frame_offsets.empty()) return;
    for (const isa::Access& access : effect.accesses) {
      const Term address = access.is_store ? Term() : exact_.of(value_of(insn, access.address));
      for (size_t i = 0; address && i < effect.writes.size(); ++i) {
        if (term::variables(effect.writes[i].second) != std::vector{access.value}) continue;
        const std::vector<Term> loaded = term::variables(result.writes[i].second);
        if (loaded.size() == 1 && !isa::symbol_name(loaded[0])) exact_.name_load(loaded[0], address);
      }
    }
  }

  void arrive(BlockId id, const State& state) {
    std::optional<State>& known = states_[id];
    if (!known) {
      known = state;
      has_grown_ = true;
      return;
    }
    Sources choice{};
    std::vector<Decision> differing;
    std::ranges::set_symmetric_difference(known->decisions, state.decisions, std::back_inserter(differing));
    has_grown_ |= std::erase_if(known->decisions,
                                [&](const Decision& own) { return std::ranges::binary_search(differing, own); }) > 0;
    if (taint_ == Taint::DataAndControl) {
      for (const Decision& decision : differing) add_sources(choice, conditions_[decision.first]);
    }
    const auto join = [&](Sources& mine, Sources theirs, bool is_same_on_all_paths) {
      has_grown_ |= add_sources(mine, theirs);
      if (!is_same_on_all_paths) has_grown_ |= add_sources(mine, choice);
    };
    for (size_t reg = 0; reg < state.registers.size(); ++reg)
      join(known->registers[reg], state.registers[reg],
           choice == Sources::None || exact_.of(values_.entry_value(id, reg)));
    auto mine = known->frame.begin();
    for (const auto& [byte, sources] : state.frame) {
      for (; mine != known->frame.end() && mine->first < byte; ++mine)
        join(mine->second, unwritten(mine->first), false);
      if (mine == known->frame.end() || mine->first != byte) mine = known->frame.emplace(byte, unwritten(byte)).first;
      join(mine++->second, sources, false);
    }
    for (; mine != known->frame.end(); ++mine) join(mine->second, unwritten(mine->first), false);
  }

  /// `loaded` has the sources of the values that the instruction has loaded.
  Sources sources_of(const Term& value, const State& state, const term::TermMap<Sources>& loaded = {}) const {
    Sources sources{};
    for (const Term& variable : term::variables(value)) {
      if (const std::optional<isa::Reg> reg = isa_.register_of(variable)) add_sources(sources, state.registers[*reg]);
      if (const auto load = loaded.find(variable); load != loaded.end()) add_sources(sources, load->second);
    }
    return sources;
  }

  void run(const ir::Instruction& insn, State& state) {
    const isa::Effect& effect = *insn.effect;
    note_cycles(insn, state);
    term::TermMap<Sources> loaded;
    for (size_t i = 0; i < effect.accesses.size(); ++i) {
      const isa::Access& access = effect.accesses[i];
      if (!insn.frame_offsets.empty()) {
        access_frame(access, insn.frame_offsets[i], state, loaded);
      } else {
        access_memory(insn, access, state, loaded);
      }
    }
    std::vector<Sources> written;
    written.reserve(effect.writes.size());
    for (const auto& [reg, value] : effect.writes) {
      // Inline assembly, or a read of a system register, gives a value that no term describes.
      const bool is_unknown = insn.is_opaque() || effect.event == isa::Event::Barrier;
      Sources& sources =
          written.emplace_back(insn.is_opaque() ? state.registers[reg] : sources_of(value, state, loaded));
      if (is_unknown) add_sources(sources, table_.named("barrier " + isa_.registers[reg].name));
    }
    for (size_t i = 0; i < written.size(); ++i) state.registers[effect.writes[i].first] = written[i];
    if (insn.is_opaque()) add_to_frame(own_frame_, state);
  }

  void note_cycles(const ir::Instruction& insn, const State& state) {
    if (insn.bytes() == 0) return;
    const isa::Instruction& instruction = insn.instruction;
    const Term cycles = sim::estimate(model_, instruction, heuristic::operands_in(held_, instruction), false).varies;
    if (!cycles) return;
    std::vector<Term> registers;
    for (const isa::Port& port : instruction.form->meaning().ports)
      registers.push_back(isa_.registers[instruction.register_at(port)].value);
    const Term by_registers = sim::estimate(model_, instruction, registers, false).varies;
    leaks_.push_back({.kind = Leak::Kind::Cycles,
                      .statement = insn.statement,
                      .timing = model_.timing(*instruction.form).timing,
                      .sources = by_registers ? sources_of(by_registers, state) : Sources(),
                      .exact = exact_.of(cycles),
                      .guards = state.decisions.size()});
  }

  void access_frame(const isa::Access& access, int64_t offset, State& state, term::TermMap<Sources>& loaded) {
    const Sources stored = access.is_store ? sources_of(access.value, state, loaded) : Sources();
    for (int64_t byte = offset; byte < offset + access.bytes(); ++byte) {
      Sources& held = frame_byte(state, byte);
      if (access.is_store && access.guard.is_ones()) held = Sources::None;
      add_sources(access.is_store ? held : loaded[access.value], access.is_store ? stored : held);
    }
  }

  Sources& frame_byte(State& state, int64_t byte) {
    const auto [place, is_new] = state.frame.try_emplace(byte);
    if (is_new) place->second = unwritten(byte);
    return place->second;
  }

  /// The source for a byte of the stack that the function has not stored to. The caller's part stays where it is, but
  /// the function's own slots may move from version to version.
  Sources unwritten(int64_t byte) {
    const bool is_callers = (byte >= 0) != contract_.target->abi.stack_grows_up;
    return is_callers ? table_.named(fmt::format("stack {}", byte)) : own_frame_;
  }

  void access_memory(const ir::Instruction& insn, const isa::Access& access, State& state,
                     term::TermMap<Sources>& loaded) {
    const Term address = value_of(insn, access.address);
    if (!access.is_store && function_.literals->load(address, access.bytes())) return;
    const Sources all = sources_of(access.address, state);
    Sources pointer = table_.without(all, stack_source());
    const bool may_be_frame = pointer != all;
    if (pointer != Sources::None)
      leaks_.push_back({.kind = Leak::Kind::Address, .statement = insn.statement, .sources = pointer});
    if (access.is_store) {
      if (may_be_frame) add_to_frame(own_frame_, state);
      return;
    }
    Sources& value = loaded[access.value];
    if (const Term exact = exact_.of(address)) {
      value = table_.loaded_from(exact);
      return;
    }
    // More sources for the address must never mean fewer for the value.
    value = table_.both(table_.named("memory"), may_be_frame ? own_frame_ : Sources::None);
    add_sources(pointer, symbols_in(address));
    add_sources(value, table_.loaded_through(pointer));
  }

  /// A source for each symbol that a term mentions.
  Sources symbols_in(const Term& value) {
    const auto is_known = [&](const Term& part) { return symbols_.contains(part); };
    term::post_order(value, is_known, [&](const Term& part) {
      Sources symbols{};
      if (isa::symbol_name(part)) symbols = table_.named(part.name());
      for (const Term& arg : part.args()) add_sources(symbols, symbols_[arg]);
      symbols_[part] = symbols;
    });
    return symbols_[value];
  }

  void call(const analysis::Node& node, State& state) {
    const analysis::Callee callee = contract_.callee(node);
    const Sources result = table_.named("call " + node.callee);
    for (const isa::Reg reg : isa::members(callee.clobbers)) {
      if (reg == contract_.target->abi.stack_pointer) continue;
      if (!callee.passes[reg]) state.registers[reg] = Sources::None;
      add_sources(state.registers[reg], result);
    }
    add_to_frame(own_frame_, state);
  }

  /// For a write that may reach any slot.
  void add_to_frame(Sources sources, State& state) const {
    for (auto& [offset, held] : state.frame) add_sources(held, sources);
  }

  Sources stack_source() { return table_.named(isa_.registers[contract_.target->abi.stack_pointer].name); }

  const sim::Model& model_;
  const ir::Function& function_;
  const isa::Isa& isa_;
  const analysis::Contract& contract_;
  ir::BlockGraph graph_;
  FlowGraph<BlockId> flow_;
  heuristic::Values values_;
  SourceTable& table_;
  Taint taint_;
  ExactTerms exact_;
  Sources own_frame_ = table_.named("frame");
  term::TermMap<Sources> symbols_;
  ir::PerBlock<std::optional<State>> states_;  ///< On entry.
  ir::PerBlock<Sources> conditions_;           ///< Of the branch that ends it.
  ir::PerBlock<std::vector<Leak>> leaks_in_;
  bool has_new_condition_ = false;

  // These are about the block that is being visited.
  heuristic::Values::State held_;
  std::vector<Leak> leaks_;
  bool has_grown_ = false;
};

}  // namespace

std::vector<Leak> leaks_of(const sim::Model& model, const ir::Function& function, const analysis::Contract& contract,
                           SourceTable& table, Taint taint) {
  return TaintAnalysis(model, function, contract, table, taint).leaks();
}

}  // namespace whittle::opt
