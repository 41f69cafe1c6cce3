#include "heuristic/extensions.hpp"

#include "term/walk.hpp"

namespace whittle::heuristic {
namespace {

/// Takes the set of sign-extended registers past one instruction.
void step(const ir::Instruction& insn, bool is_call, const analysis::Contract& contract, RegSet& extended) {
  const isa::Isa& isa = *contract.target->isa;
  const isa::Abi& abi = contract.target->abi;
  const isa::Effect& effect = *insn.effect;
  term::Substitution now;
  isa::each_member(effect.reads & extended, [&](Reg reg) {
    now.set(isa.registers[reg].value, term::sext_in_place(isa.registers[reg].value, abi.sign_extends));
  });
  for (const auto& [reg, value] : effect.writes)
    extended[reg] = value.width() == isa.word && now(value).is_sign_extended(abi.sign_extends);
  if (is_call) extended &= ~contract.unsafe_across(analysis::call_node(insn, abi));
}

}  // namespace

ir::PerBlock<RegSet> sign_extended_registers(const ir::BlockGraph& graph, const FlowGraph<BlockId>& flow,
                                             const analysis::Contract& contract) {
  const unsigned bits = contract.target->abi.sign_extends;
  ir::PerBlock<RegSet> on_entry;
  if (bits == 0) return on_entry;
  // Each block but the first starts with all registers, and loses those that some path to it does not bring.
  for (const BlockId id : flow.order()) on_entry[id].set();
  for (size_t reg = 0; reg < contract.entry.size(); ++reg) {
    const Term& value = contract.entry[reg];
    on_entry[ir::kEntry][reg] = value.width() > bits && value.is_sign_extended(bits);
  }
  flow.solve_forward([&](BlockId id) {
    const ir::Block& block = graph[id];
    RegSet extended = on_entry[id];
    for (const ir::Instruction& insn : block.body)
      step(insn, insn.effect->target || insn.effect->event == isa::Event::System, contract, extended);
    if (block.end.jump) step(*block.end.jump, false, contract, extended);
    bool has_changed = false;
    for (const BlockId next : block.end.successors()) {
      has_changed = has_changed || (on_entry[next] & ~extended).any();
      on_entry[next] &= extended;
    }
    return has_changed;
  });
  return on_entry;
}

}  // namespace whittle::heuristic
