#include "opt/timing/deliberate.hpp"

#include <ranges>

#include "analysis/liveness.hpp"
#include "heuristic/values.hpp"
#include "ir/instr_info.hpp"
#include "support/budgets.hpp"
#include "support/text.hpp"

namespace whittle::opt {
namespace {

using isa::Reg;
using isa::RegSet;
using term::Term;

using InsnList = std::vector<const ir::Instruction*>;

/// `wanted`, and the registers from which the instructions make those.
RegSet sources_of(const InsnList& insns, RegSet wanted) {
  for (RegSet before; std::exchange(before, wanted) != wanted;) {
    for (const ir::Instruction* insn : insns)
      wanted |= (insn->effect->written & wanted).any() ? insn->effect->reads : RegSet();
  }
  return wanted;
}

/// `insns` in reverse, without the compares whose flags are overwritten before the next branch. Such a compare serves a
/// predicated instruction, but `sources_of` would take its operands for inputs of the branch, which reads the same
/// flags.
InsnList without_other_compares(const InsnList& insns) {
  InsnList rest;
  bool is_overwritten = false;
  for (const ir::Instruction* insn : std::views::reverse(insns)) {
    const isa::Effect& effect = *insn->effect;
    const RegSet& flags = insn->instruction.form->isa->flags;
    const bool sets_flags = (effect.written & flags).any();
    if (!is_overwritten || !sets_flags || (effect.written & ~flags).any()) rest.push_back(insn);
    is_overwritten = !effect.target && (is_overwritten || (sets_flags && !effect.predicate));
  }
  return rest;
}

/// Whether an address depends on what `moves` from one iteration to the next, or on what is loaded.
bool walks_memory(const InsnList& insns, RegSet moves) {
  RegSet bases;
  for (const ir::Instruction* insn : insns) {
    if (insn->effect->touches_memory() && !insn->instruction.has_symbol()) moves |= insn->effect->written;
    for (const isa::Access& access : insn->effect->accesses) {
      for (const Term& variable : term::variables(access.address)) {
        if (const std::optional<Reg> reg = insn->instruction.form->isa->register_of(variable)) bases.set(*reg);
      }
    }
  }
  return (sources_of(insns, bases) & moves).any();
}

class DeliberateFinder {
 public:
  DeliberateFinder(const ir::Function& function, const analysis::Contract& contract, verify::Prover& prover)
      : function_(function),
        insns_(function.insns),
        contract_(contract),
        prover_(prover),
        cfg_(function, *contract.target),
        loops_(cfg_.loops()),
        successors_(insns_.size()),
        predecessors_(insns_.size()) {
    for (const size_t node : cfg_.order()) {
      for (const size_t next : cfg_[node].successors()) {
        if (next == insns_.size()) continue;
        successors_[node].push_back(next);
        predecessors_[next].push_back(node);
      }
    }
  }

  std::set<size_t> run() {
    for (const size_t node : cfg_.order()) {
      // A nop that only follows another is in the same run.
      const bool is_repeat = predecessors_[node] == std::vector{node - 1} && insns_[node - 1].is_idle();
      if (insns_[node].is_idle()) keep(node);
      if (!function_.facts && !is_repeat && (insns_[node].is_idle() || goes_to_next_line(node))) keep_timed_run(node);
      if (is_one_of(node, function_.isa->dialect.load_reserved)) keep_atomic_sequence(node);
    }
    const RegSet frame_pointer =
        function_.facts ? function_.facts->always_live & contract_.target->abi.saved : RegSet();
    for (size_t index = 0; index < insns_.size(); ++index) {
      const isa::Effect& effect = *insns_[index].effect;
      const bool sets_pointer =
          (effect.written & frame_pointer).any() && !effect.touches_memory() && !effect.transfers();
      if (sets_pointer || insns_[index].is_fixed) found_.insert(index);
    }
    keep_delay_loops();
    if (function_.facts) return std::move(found_);
    keep_repeated_checks();
    keep_clearings();
    return std::move(found_);
  }

 private:
  using Edges = std::vector<std::vector<size_t>>;

  void keep(size_t node) {
    for (size_t insn = node; insn < node + cfg_[node].size; ++insn) found_.insert(insn);
  }

  template <typename Test>
  bool any_insn(size_t node, Test test) const {
    return std::ranges::any_of(std::span(insns_).subspan(node, cfg_[node].size), test);
  }

  /// The nodes that can be reached from `start` without passing one at which to stop. Those are included.
  template <typename Stops>
  static std::set<size_t> reach(size_t start, const Edges& edges, Stops stops) {
    std::set<size_t> seen{start};
    for (std::vector<size_t> pending{start}; !pending.empty();) {
      const size_t node = pending.back();
      pending.pop_back();
      for (const size_t next : edges[node]) {
        if (seen.insert(next).second && !stops(next)) pending.push_back(next);
      }
    }
    return seen;
  }

  /// A branch around data is not one.
  bool goes_to_next_line(size_t node) const {
    const size_t next = node + cfg_[node].size;
    if (cfg_[node].target != next || next == insns_.size() || !insns_[node].effect->skips_slot.is_zero()) return false;
    const std::set<size_t>& data = function_.entries->islands;
    return data.upper_bound(insns_[node].statement) == data.upper_bound(insns_[next].statement);
  }

  /// A wait lies between two accesses to a device, and every instruction on the way counts towards it.
  void keep_timed_run(size_t wait) {
    const Reg stack = contract_.target->abi.stack_pointer;
    const auto leaves = [&](size_t node) {
      const analysis::Transfer transfer = cfg_[node].transfer;
      return (transfer != analysis::Transfer::None && transfer != analysis::Transfer::Branch) ||
             insns_[node].is_fence();
    };
    const auto ends_run = [&](size_t node) {
      return leaves(node) || any_insn(node, [&](const ir::Instruction& insn) {
               const isa::Effect& effect = *insn.effect;
               const bool loads_literal = effect.reads.none() && insn.instruction.has_symbol();
               return effect.event == isa::Event::Barrier ||
                      (effect.touches_memory() && !effect.reads[stack] && !loads_literal);
             });
    };
    for (const Edges* edges : {&successors_, &predecessors_}) {
      for (const size_t node : reach(wait, *edges, ends_run)) {
        if (!leaves(node)) keep(node);
      }
    }
  }

  bool is_one_of(size_t node, const std::optional<std::regex>& mnemonics) const {
    return mnemonics && any_insn(node, [&](const ir::Instruction& insn) {
             const bool may_be = insn.effect->event == isa::Event::Barrier && !insn.is_fence();
             return may_be && matches(insn.instruction.form->mnemonic, *mnemonics);
           });
  }

  /// Architectures promise progress only if such a sequence is short, and has only basic instructions and no accesses.
  void keep_atomic_sequence(size_t load) {
    const auto is_store = [&](size_t node) { return is_one_of(node, function_.isa->dialect.store_conditional); };
    const std::set<size_t> later = reach(load, successors_, is_store);
    bool has_store = false;
    for (const size_t store : later) {
      if (!is_store(store)) continue;
      has_store = true;
      for (const size_t node : reach(store, predecessors_, [&](size_t other) { return other == load; })) {
        if (later.contains(node)) keep(node);
      }
    }
    // The store may be in the caller, or in a callee.
    for (const size_t node : has_store ? std::set<size_t>() : later) keep(node);
    const auto inner_first = std::views::reverse(loops_);
    const auto retry =
        std::ranges::find_if(inner_first, [&](const analysis::Loop& loop) { return loop.body.contains(load); });
    if (retry == inner_first.end() || calls(*retry)) return;
    for (const size_t node : retry->body) keep(node);
  }

  bool calls(const analysis::Loop& loop) const {
    return std::ranges::any_of(loop.body, [&](size_t node) { return cfg_[node].transfer == analysis::Transfer::Call; });
  }

  void keep_delay_loops() {
    if (loops_.empty()) return;
    // A register that is live only because nothing is known of it is no sign that a loop does work.
    analysis::Contract modest = contract_;
    modest.at_return = analysis::Contract::of_abi(*contract_.target).at_return | contract_.results;
    const analysis::Liveness liveness(function_, cfg_, modest);
    for (const analysis::Loop& loop : loops_) {
      if (calls(loop) || !only_takes_time(loop, liveness, modest)) continue;
      for (const size_t node : loop.body) keep(node);
    }
  }

  /// A loop may be there to wait if it touches only fixed addresses, and leaves nothing behind but what it counts with.
  bool only_takes_time(const analysis::Loop& loop, const analysis::Liveness& liveness,
                       const analysis::Contract& contract) const {
    RegSet changed = loop.has_side_entry ? function_.isa->writable() : RegSet();
    RegSet counts;
    RegSet left;
    InsnList insns;
    for (const size_t node : loop.body) {
      for (const size_t next : cfg_[node].successors())
        left |= loop.body.contains(next) ? RegSet() : liveness.before(next);
      if (cfg_[node].transfer == analysis::Transfer::Return) left |= contract.at_return;
      if (cfg_[node].transfer != analysis::Transfer::None) counts |= insns_[node].effect->reads;
      for (const ir::Instruction& insn : std::span(insns_).subspan(node, cfg_[node].size)) {
        // An empty piece of inline assembly is the usual way to keep a compiler from removing such a loop.
        if (insn.is_fence()) continue;
        insns.push_back(&insn);
        changed |= insn.effect->written;
      }
    }
    return !walks_memory(insns, changed & liveness.before(loop.head)) &&
           (changed & left & ~sources_of(without_other_compares(insns), counts)).none();
  }

  /// A zero that is overwritten unread is there to clear a register, as the stack protector clears its canary. One that
  /// lasts until a return or a call is live by the function's contract.
  void keep_clearings() {
    analysis::Contract demanding = contract_;
    demanding.at_return = function_.isa->writable();
    const analysis::Liveness liveness(function_, cfg_, demanding);
    for (const size_t node : cfg_.order()) {
      const isa::Effect& effect = *insns_[node].effect;
      const auto clears = [&](const auto& write) {
        return write.second.is_zero() && !function_.isa->flags[write.first];
      };
      if (!effect.transfers() && std::ranges::any_of(effect.writes, clears) &&
          (effect.written & ~function_.isa->flags & liveness.after(node)).none())
        keep(node);
    }
  }

  /// The condition of a conditional branch or trap, in terms of the registers.
  Term condition_of(size_t insn) const {
    const isa::Effect& effect = *insns_[insn].effect;
    const Term& condition = effect.event == isa::Event::Trap ? effect.raises : effect.jumps;
    return condition.is_const() ? Term() : condition;
  }

  void keep_repeated_checks() {
    if (std::ranges::none_of(std::views::iota(size_t{0}, insns_.size()),
                             [&](size_t insn) { return bool{condition_of(insn)}; }))
      return;
    std::set<size_t> decided;
    const ir::BlockGraph graph = heuristic::blocks_of(function_, contract_);
    const FlowGraph<ir::BlockId> flow = graph.flow();
    const heuristic::Values values(graph, flow, contract_, {});
    for (const ir::BlockId id : flow.order()) {
      for (size_t index = 0; index < graph[id].size(); ++index) {
        const std::optional<uint32_t> check = graph[id][index].origin;
        if (check && condition_of(*check) && is_decided(*check, values.before({.block = id, .index = index})))
          decided.insert(*check);
      }
    }
    for (const auto& [first, last] : cfg_.blocks()) {
      for (auto check = decided.lower_bound(first); check != decided.end() && *check < last; ++check) {
        for (size_t insn = first; insn <= *check; ++insn) found_.insert(insn);
      }
    }
  }

  /// Whether a check may be one that comes out the same on every run.
  bool is_decided(size_t check, const heuristic::Values::State& state) {
    term::Substitution now;
    for (const Reg reg : isa::members(insns_[check].effect->reads))
      now.set(function_.isa->registers[reg].value, state.registers[reg]);
    const Term condition = now(condition_of(check));
    const std::vector<Term> inputs = term::variables(condition);
    Term known = term::truth(true);
    for (const Term& fact : state.facts) {
      if (std::ranges::any_of(term::variables(fact), [&](const Term& input) { return contains(inputs, input); }))
        known = known & fact;
    }
    return std::ranges::any_of(std::array{condition, ~condition}, [&](const Term& way) {
      const verify::Verdict verdict =
          prover_.exclude(std::array{known & way}, {.work = budgets::limit::kSideProof}).verdict;
      return verdict == verify::Verdict::Proved || (verdict == verify::Verdict::Unknown && !known.is_const());
    });
  }

  const ir::Function& function_;
  const std::vector<ir::Instruction>& insns_;
  const analysis::Contract& contract_;
  verify::Prover& prover_;
  analysis::Cfg cfg_;
  std::vector<analysis::Loop> loops_;
  Edges successors_;
  Edges predecessors_;
  std::set<size_t> found_;
};

}  // namespace

ir::Function with_deliberate_insns(ir::Function function, const analysis::Contract& contract, verify::Prover& prover) {
  for (const size_t index : DeliberateFinder(function, contract, prover).run()) {
    ir::Instruction& insn = function.insns[index];
    insn.is_pinned = insn.is_deliberate = true;
  }
  return function;
}

}  // namespace whittle::opt
