#include "opt/taint.hpp"

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include "heuristic/values.hpp"
#include "sim/cost.hpp"
#include "support/text.hpp"

namespace whittle::opt {
namespace {

using term::Term;

/// Says whether `to` has grown.
bool add_sources(Sources& to, const Sources& more) {
  if (std::ranges::includes(to, more)) return false;
  Sources both;
  std::ranges::set_union(to, more, std::back_inserter(both));
  to = std::move(both);
  return true;
}

/// Rewrites the terms of `heuristic::Values` into terms that mean the same in every version of a function. It numbers
/// the values that it does not know, and those numbers change with the code. A loaded value is named after its address
/// instead. A term with any other unknown has no exact form.
class ExactTerms {
 public:
  ExactTerms(const ir::Function& function, const analysis::Cfg& cfg, const analysis::Contract& contract,
             SourceTable& table)
      : function_(function),
        values_(function, cfg, contract, heuristic::Values::always, [](int64_t) { return false; }),
        table_(table) {
    for (const Term& input : term::variables(contract.entry)) inputs_.insert(input);
    for (const size_t node : cfg.order()) {
      for (size_t insn = node; insn < node + cfg[node].size; ++insn) name_loads(insn);
    }
  }

  const heuristic::Values& values() const { return values_; }

  /// Null if the term has no exact form.
  Term of(const Term& value) {
    for (const Term& variable : term::variables(value)) {
      if (!inputs_.contains(variable) && !isa::symbol_name(variable)) return {};
    }
    return renaming_(value);
  }

  /// A term of an instruction's effect, with the values that the registers have before the instruction.
  Term before(size_t insn, const Term& value) const {
    term::Substitution now;
    for (const isa::Reg reg : isa::members(function_.insns[insn].effect->reads))
      now.set(function_.isa->registers[reg].value, values_[insn].before.registers[reg]);
    return now(value);
  }

 private:
  void name_loads(size_t insn) {
    const isa::Effect& effect = *function_.insns[insn].effect;
    const heuristic::Values::Known& known = values_[insn];
    if (known.writes.size() != effect.writes.size()) return;
    for (const isa::Access& access : effect.accesses) {
      const Term address = access.is_store ? Term() : of(before(insn, access.address));
      for (size_t i = 0; address && i < effect.writes.size(); ++i) {
        if (term::variables(effect.writes[i].second) != std::vector{access.value}) continue;
        const std::vector<Term> loaded = term::variables(known.writes[i].second);
        // A reload from the frame may give a value that is older than this instruction.
        if (loaded.size() != 1 || known.offsets[&access - effect.accesses.data()] || !inputs_.insert(loaded[0]).second)
          continue;
        renaming_.set(loaded[0], term::variable(fmt::format("load{}", table_.loaded_from(address)), loaded[0].width()));
      }
    }
  }

  const ir::Function& function_;
  heuristic::Values values_;
  SourceTable& table_;
  absl::flat_hash_set<Term> inputs_;  ///< The variables that have a lasting name, or that `renaming_` gives one.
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
        cfg_(function, model.target()),
        table_(table),
        taint_(taint),
        exact_(function, cfg_, contract, table),
        states_(function.insns.size()),
        conditions_(function.insns.size()) {}

  std::vector<Leak> leaks() {
    State& entry = states_[0].emplace();
    for (const isa::Register& reg : isa_.registers)
      entry.registers.push_back(reg.value.is_const() ? Sources() : Sources{table_.named(reg.name)});
    // Without a loop, one pass in this order sees each node after all that lead to it.
    do {
      has_grown_ = false;
      leaks_.clear();
      for (const size_t node : cfg_.order()) visit(node);
    } while (has_grown_ && cfg_.has_loop());
    return std::move(leaks_);
  }

 private:
  /// A branch and whether it is taken.
  using Decision = std::pair<size_t, bool>;
  struct State {
    std::vector<Sources> registers;
    std::map<int64_t, Sources> frame;  ///< By the offset of each byte from the stack pointer on entry.
    std::set<Decision> decisions;      ///< Those that all paths to here have made.
  };

  void visit(size_t index) {
    const analysis::Node& node = cfg_[index];
    const isa::Effect& effect = *function_.insns[index].effect;
    State state = states_[index].value_or(State());
    if (!effect.jumps.is_const()) {
      has_grown_ |= add_sources(conditions_[index], sources_of(effect.jumps, state));
      leaks_.push_back({.sources = conditions_[index], .exact = exact_.of(exact_.before(index, effect.jumps))});
    }
    if (node.transfer == analysis::Transfer::Table)
      leaks_.push_back({.kind = Leak::Kind::Table, .sources = sources_of(effect.target, state)});
    run(index, state);
    State passing = state;
    const bool skips_slot = !effect.skips_slot.is_zero() && node.transfer != analysis::Transfer::Call;
    // Only a slot that may be skipped is guarded by its branch.
    if (skips_slot) state.decisions.emplace(index, true);
    if (node.size == 2) run(index + 1, state);
    if (node.transfer == analysis::Transfer::Call || effect.event == isa::Event::System) call(node, state);
    if (!skips_slot) passing = state;
    if (effect.predicate && node.transfer != analysis::Transfer::Call && node.size == 1)
      passing = states_[start_of_predicated_run(index)].value_or(passing);
    if (!effect.jumps.is_const()) {
      state.decisions.emplace(index, true);
      passing.decisions.emplace(index, false);
    }
    arrive(node.next, passing);
    arrive(node.target, state);
    arrive(node.landing, state);
    for (const analysis::Case& one : node.cases) arrive(one.insn, state);
  }

  /// The first of the instructions up to a jump that all have its predicate. Where the jump is not taken, none of them
  /// has run.
  size_t start_of_predicated_run(size_t jump) const {
    const Term& predicate = function_.insns[jump].effect->predicate;
    const auto is_labelled = [&](size_t insn) {
      return std::ranges::any_of(function_.labels, [&](const auto& label) { return label.second == insn; });
    };
    size_t first = jump;
    for (; first > 0 && !is_labelled(first); --first) {
      const isa::Effect& before = *function_.insns[first - 1].effect;
      if (before.predicate != predicate || before.transfers() || (before.written & isa_.flags).any()) break;
    }
    return first;
  }

  void arrive(std::optional<size_t> node, const State& state) {
    if (!node || *node >= states_.size()) return;
    std::optional<State>& known = states_[*node];
    if (!known) {
      known = state;
      return;
    }
    Sources choice;
    std::vector<Decision> differing;
    std::ranges::set_symmetric_difference(known->decisions, state.decisions, std::back_inserter(differing));
    for (const Decision& decision : differing) {
      has_grown_ |= known->decisions.erase(decision) > 0;
      if (taint_ == Taint::DataAndControl) add_sources(choice, conditions_[decision.first]);
    }
    const heuristic::Values::State& joined = exact_.values()[*node].before;
    const auto join = [&](Sources& mine, const Sources& theirs, bool is_same_on_all_paths) {
      has_grown_ |= add_sources(mine, theirs);
      if (!is_same_on_all_paths) has_grown_ |= add_sources(mine, choice);
    };
    for (size_t reg = 0; reg < state.registers.size(); ++reg)
      join(known->registers[reg], state.registers[reg], choice.empty() || exact_.of(joined.registers[reg]));
    for (const auto& [byte, sources] : state.frame) join(frame_byte(*known, byte), sources, false);
    for (auto& [byte, sources] : known->frame) {
      if (!state.frame.contains(byte)) join(sources, {unwritten(byte)}, false);
    }
  }

  /// `loaded` has the sources of the values that the instruction has loaded.
  Sources sources_of(const Term& value, const State& state, const term::TermMap<Sources>& loaded = {}) const {
    Sources sources;
    for (const Term& variable : term::variables(value)) {
      if (const std::optional<isa::Reg> reg = isa_.register_of(variable)) add_sources(sources, state.registers[*reg]);
      if (const auto load = loaded.find(variable); load != loaded.end()) add_sources(sources, load->second);
    }
    return sources;
  }

  void run(size_t index, State& state) {
    const ir::Instruction& insn = function_.insns[index];
    const isa::Effect& effect = *insn.effect;
    note_cycles(index, state);
    term::TermMap<Sources> loaded;
    for (size_t i = 0; i < effect.accesses.size(); ++i) {
      const isa::Access& access = effect.accesses[i];
      if (const std::optional<int64_t> offset = exact_.values()[index].offsets.at(i)) {
        access_frame(access, *offset, state, loaded);
      } else {
        access_memory(index, access, state, loaded);
      }
    }
    std::vector<Sources> written;
    written.reserve(effect.writes.size());
    for (const auto& [reg, value] : effect.writes) {
      // Inline assembly, or a read of a system register, gives a value that no term describes.
      const bool is_unknown = insn.is_opaque() || effect.event == isa::Event::Barrier;
      Sources& sources =
          written.emplace_back(insn.is_opaque() ? state.registers[reg] : sources_of(value, state, loaded));
      if (is_unknown) add_sources(sources, {table_.named("barrier " + isa_.registers[reg].name)});
    }
    for (size_t i = 0; i < written.size(); ++i) state.registers[effect.writes[i].first] = std::move(written[i]);
    if (insn.is_opaque()) add_to_frame({table_.named("frame")}, state);
  }

  void note_cycles(size_t index, const State& state) {
    const ir::Instruction& insn = function_.insns[index];
    if (insn.bytes() == 0) return;
    const isa::Instruction& instruction = insn.instruction;
    const Term cycles = sim::estimate(model_, instruction, exact_.values().operands(index), false).varies;
    if (!cycles) return;
    std::vector<Term> registers;
    for (const isa::Port& port : instruction.form->meaning().ports)
      registers.push_back(isa_.registers[instruction.register_at(port)].value);
    const Term by_registers = sim::estimate(model_, instruction, registers, false).varies;
    leaks_.push_back({.kind = Leak::Kind::Cycles,
                      .timing = model_.timing(*instruction.form).timing,
                      .sources = by_registers ? sources_of(by_registers, state) : Sources(),
                      .exact = exact_.of(cycles),
                      .guards = state.decisions.size()});
  }

  void access_frame(const isa::Access& access, int64_t offset, State& state, term::TermMap<Sources>& loaded) {
    const Sources stored = access.is_store ? sources_of(access.value, state, loaded) : Sources();
    for (int64_t byte = offset; byte < offset + access.bytes(); ++byte) {
      Sources& held = frame_byte(state, byte);
      if (access.is_store && access.guard.is_ones()) held.clear();
      add_sources(access.is_store ? held : loaded[access.value], access.is_store ? stored : held);
    }
  }

  Sources& frame_byte(State& state, int64_t byte) {
    const auto [place, is_new] = state.frame.try_emplace(byte);
    if (is_new) place->second = {unwritten(byte)};
    return place->second;
  }

  /// The source for a byte of the stack that the function has not stored to. The caller's part stays where it is, but
  /// the function's own slots may move from version to version.
  uint32_t unwritten(int64_t byte) {
    const bool is_callers = (byte >= 0) != contract_.target->abi.stack_grows_up;
    return table_.named(is_callers ? fmt::format("stack {}", byte) : "frame");
  }

  void access_memory(size_t index, const isa::Access& access, State& state, term::TermMap<Sources>& loaded) {
    const Term address = exact_.before(index, access.address);
    if (!access.is_store && function_.literals->load(address, access.bytes())) return;
    Sources pointer = sources_of(access.address, state);
    const bool may_be_frame = contains(pointer, stack_source());
    if (may_be_frame) pointer.erase(std::ranges::find(pointer, stack_source()));
    if (!pointer.empty()) leaks_.push_back({.kind = Leak::Kind::Address, .sources = pointer});
    if (access.is_store) {
      if (may_be_frame) add_to_frame({table_.named("frame")}, state);
      return;
    }
    Sources& value = loaded[access.value];
    if (const Term exact = exact_.of(address)) {
      value = {table_.loaded_from(exact)};
      return;
    }
    value = {table_.named(may_be_frame ? "frame" : "memory")};
    for (const Term& variable : term::variables(address)) {
      if (isa::symbol_name(variable)) add_sources(pointer, {table_.named(variable.name())});
    }
    for (const uint32_t source : pointer) add_sources(value, {table_.loaded_through(source)});
  }

  void call(const analysis::Node& node, State& state) {
    const analysis::Callee callee = contract_.callee(node);
    for (const isa::Reg reg : isa::members(callee.clobbers)) {
      if (reg == contract_.target->abi.stack_pointer) continue;
      if (!callee.passes[reg]) state.registers[reg].clear();
      add_sources(state.registers[reg], {table_.named("call " + node.callee)});
    }
    add_to_frame({table_.named("frame")}, state);
  }

  /// For a write that may reach any slot.
  static void add_to_frame(const Sources& sources, State& state) {
    for (auto& [offset, held] : state.frame) add_sources(held, sources);
  }

  uint32_t stack_source() { return table_.named(isa_.registers[contract_.target->abi.stack_pointer].name); }

  const sim::Model& model_;
  const ir::Function& function_;
  const isa::Isa& isa_;
  const analysis::Contract& contract_;
  analysis::Cfg cfg_;
  SourceTable& table_;
  Taint taint_;
  ExactTerms exact_;
  std::vector<std::optional<State>> states_;  ///< Before each node.
  std::vector<Sources> conditions_;           ///< Of each branch.
  std::vector<Leak> leaks_;
  bool has_grown_ = false;
};

}  // namespace

uint32_t SourceTable::named(const std::string& name) {
  const auto [known, is_new] = numbers_.try_emplace(name, static_cast<uint32_t>(numbers_.size()));
  if (is_new) depths_.push_back(0);
  return known->second;
}

uint32_t SourceTable::loaded_through(uint32_t pointer) {
  // Without a limit, a loop that follows a linked list would make new sources for ever.
  constexpr int kDeepest = 2;
  if (depths_[pointer] == kDeepest) return pointer;
  const uint32_t source = named(fmt::format("load through {}", pointer));
  depths_[source] = depths_[pointer] + 1;
  return source;
}

uint32_t SourceTable::loaded_from(const Term& address) {
  return named(fmt::format("load from {}", addresses_.try_emplace(address, addresses_.size()).first->second));
}

std::vector<Leak> leaks_of(const sim::Model& model, const ir::Function& function, const analysis::Contract& contract,
                           SourceTable& table, Taint taint) {
  return TaintAnalysis(model, function, contract, table, taint).leaks();
}

}  // namespace whittle::opt
