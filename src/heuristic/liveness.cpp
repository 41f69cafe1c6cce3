#include "heuristic/liveness.hpp"

#include "term/demand.hpp"

namespace whittle::heuristic {
namespace {

void add(RegSet& need, const RegSet& more, const isa::Isa& /*isa*/) { need |= more; }
void add(DemandedBits& need, const RegSet& more, const isa::Isa& isa) {
  need.masks.resize(isa.registers.size());
  isa::each_member(more, [&](Reg reg) { need.masks[reg] = ~Bits{0}; });
}
void add(DemandedBits& need, const DemandedBits& more, const isa::Isa& isa) {
  need.masks.resize(isa.registers.size());
  for (size_t reg = 0; reg < more.masks.size(); ++reg) need.masks[reg] |= more.masks[reg];
}

void keep_only(RegSet& need, const RegSet& kept) { need &= kept; }
void keep_only(DemandedBits& need, const RegSet& kept) {
  for (size_t reg = 0; reg < need.masks.size(); ++reg) need.masks[reg] = kept[reg] ? need.masks[reg] : 0;
}

void demand_inputs(const isa::Isa& /*isa*/, const isa::Effect& effect, RegSet& live) {
  live = (live & ~effect.written) | effect.reads;
}

}  // namespace

void demand_inputs(const isa::Isa& isa, const isa::Effect& effect, DemandedBits& bits) {
  absl::InlinedVector<Bits, 6> results;
  for (const auto& [reg, value] : effect.writes) results.push_back(std::exchange(bits.masks[reg], 0));
  const auto demand = [&](const Term& variable, Bits mask) {
    if (const std::optional<Reg> reg = isa.register_of(variable)) bits.masks[*reg] |= mask;
  };
  for (size_t i = 0; i < results.size(); ++i) term::each_demand(effect.writes[i].second, results[i], demand);
  isa::Actions::each_term(effect, [&](const Term& part) { term::each_demand(part, ~Bits{0}, demand); });
}

RegSet live_outside(const ir::Terminator& end, const analysis::Contract& contract) {
  using enum ir::Terminator::Kind;
  // An unwinder restores the saved registers of a call that does not return.
  if (end.is(Stop)) return contract.target->abi.saved;
  if (end.is(Return)) return contract.at_return;
  if (end.is(Exit) && end.jump) {
    const analysis::Node callee = analysis::call_node(*end.jump, contract.target->abi);
    if (callee.names_function()) return contract.at_tail_call(callee);
  }
  return (end.is(Exit) && end.jump) || end.is(RunsOff) || end.may_leave ? contract.target->isa->writable() : RegSet();
}

template <typename Need>
BackwardAnalysis<Need>::BackwardAnalysis(const ir::BlockGraph& graph, const FlowGraph<BlockId>& flow,
                                         const analysis::Contract& contract)
    : graph_(graph), contract_(contract), isa_(*graph.function().isa), everything_(isa_.writable()) {
  flow.solve_backward([&](BlockId id) {
    const Need need = solve(id, nullptr);
    return std::exchange(on_entry_[id], need) != need;
  });
}

template <typename Need>
Need BackwardAnalysis<Need>::on_exit(BlockId id) const {
  const ir::Terminator& end = graph_[id].end;
  Need need{};
  add(need, RegSet(outside(end) | contract_.reserved).set(contract_.target->abi.stack_pointer), isa_);
  for (const BlockId next : end.successors()) add(need, on_entry_[next], isa_);
  return need;
}

template <typename Need>
void BackwardAnalysis<Need>::step_back(const ir::Instruction& insn, bool is_call, Need& need) const {
  const isa::Effect& effect = *insn.effect;
  if (effect.event != isa::Event::None && effect.event != isa::Event::Trap) {
    add(need, everything_, isa_);
    return;
  }
  if (is_call) {
    const analysis::Callee callee = contract_.callee(analysis::call_node(insn, contract_.target->abi));
    if (effect.jumps.is_ones()) keep_only(need, callee.passes);
    add(need, callee.reads, isa_);
  }
  demand_inputs(isa_, effect, need);
  if (is_call || (effect.written & contract_.reserved).any()) add(need, contract_.reserved, isa_);
}

/// Gives what is needed on entry to a block. `steps` gets the same for each of its positions, and for its exit.
template <typename Need>
Need BackwardAnalysis<Need>::solve(BlockId id, std::vector<Need>* steps) const {
  const ir::Block& block = graph_[id];
  Need need = on_exit(id);
  if (steps != nullptr) steps->resize(block.body.size() + 2);
  if (steps != nullptr) steps->back() = need;
  for (size_t index = block.body.size() + 1; index-- > 0;) {
    if (index < block.size()) step_back(block[index], index < block.body.size() && block[index].effect->target, need);
    if (steps != nullptr) (*steps)[index] = need;
  }
  return need;
}

template <typename Need>
const std::vector<Need>& BackwardAnalysis<Need>::within(BlockId id) const {
  std::vector<Need>& steps = within_[id];
  if (steps.empty()) solve(id, &steps);
  return steps;
}

template <typename Need>
void BackwardAnalysis<Need>::update(const ir::Change& change) {
  std::set<BlockId> pending;
  for (const auto& [id, entry] : change.entries) {
    if (!entry.after.block || entry.before.block == entry.after.block) continue;
    pending.insert(id);
  }
  while (!pending.empty()) {
    const BlockId id = pending.extract(std::prev(pending.end())).value();
    within_[id].clear();
    Need need = solve(id, nullptr);
    add(need, on_entry_[id], isa_);
    if (std::exchange(on_entry_[id], need) != need)
      pending.insert(graph_.predecessors(id).begin(), graph_.predecessors(id).end());
  }
}

template class BackwardAnalysis<RegSet>;
template class BackwardAnalysis<DemandedBits>;

}  // namespace whittle::heuristic
