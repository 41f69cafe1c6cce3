// copy-propagation: drops an instruction if all of its uses can find its result in another register, or at an offset
// from one. For example, this becomes `lw a0, 12(a1)`:
//
//     addi a2, a1, 8; lw a0, 4(a2)

#include "opt/passes/passes.hpp"
#include "opt/passes/uses.hpp"

namespace whittle::opt {
namespace {

/// A value as a base, which is null for a constant, and an offset.
std::pair<Term, Bits> base_and_offset(const Term& value) {
  if (value.is_const()) return {Term(), value.value()};
  return value.is(term::Op::Add) && value[1].is_const() ? std::pair(value[0], value[1].value())
                                                        : std::pair(value, Bits{0});
}

/// The cheapest way for a use to do without `reg`. That is left with `old_value`, if it is known.
std::optional<ir::Instruction> without(const Editor& editor, Position use, Reg reg, const Term& old_value) {
  const isa::Isa& isa = editor.context.isa;
  const heuristic::Values::State state = editor.analyses().values().before(use);
  const auto [base, offset] = base_and_offset(state.registers[reg]);
  std::optional<ir::Instruction> best;
  for (size_t other = 0; other < state.registers.size(); ++other) {
    const Term& value = other == reg ? old_value : state.registers[other];
    if (!value || isa.registers[other].file != isa.registers[reg].file) continue;
    const auto [their_base, their_offset] = base_and_offset(base ? value : state.settled(value));
    if (their_base != base) continue;
    const Bits distance = (offset - their_offset) & term::ones(value.width());
    std::optional<ir::Instruction> insn = reading(editor.graph()[use], reg, static_cast<Reg>(other), distance);
    if (insn && (!best || std::pair(insn->bytes(), distance != 0) <= std::pair(best->bytes(), false)))
      best = std::move(insn);
  }
  return best;
}

bool propagate(Editor& editor, Position at) {
  const std::optional<Reg> reg = sole_result(editor, at);
  const std::optional<Uses> uses = reg && !editor.context.isa.flags[*reg] ? uses_of(editor, at, *reg) : std::nullopt;
  if (!reg || !uses) return false;
  const Term old_value = uses->has_other_definition ? Term() : editor.analyses().values().before(at, *reg);
  std::vector<ir::Instruction> repaired;
  for (const Position use : uses->positions) {
    std::optional<ir::Instruction> insn = use == at ? std::nullopt : without(editor, use, *reg, old_value);
    // A branch that would never be taken is left to thread-jumps.
    if (!insn || (insn->is_idle() && use.index == editor.graph()[use.block].body.size())) return false;
    repaired.push_back(*std::move(insn));
  }
  ir::Patch patch = editor.patch();
  patch.erase(at);
  for (size_t i = 0; i < repaired.size(); ++i) {
    if (repaired[i].is_idle()) patch.erase(uses->positions[i]);
    patch.replace(uses->positions[i], std::move(repaired[i]));
  }
  return editor.propose(std::move(patch));
}

}  // namespace

void propagate_copies(Editor& editor) {
  each_instruction(editor, [&](Position at) { return propagate(editor, at); });
}

}  // namespace whittle::opt
