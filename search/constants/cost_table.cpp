#include "search/constants/cost_table.hpp"

namespace whittle::search::derivation {
namespace {

constexpr Bits kMostCycles = 100;

}  // namespace

CostTable::CostTable(const sim::Model& model, const isa::Isa& isa, sim::Goal goal, Kind kind)
    : model_(model), goal_(goal) {
  std::vector<size_t> uses(isa.registers.size());
  for (const isa::Form& form : isa.forms) {
    if (!form.is(isa::spec::Entry::Kind::Short)) continue;
    for (const isa::Operand& operand : form.operands) {
      for (size_t reg = 0; operand.is_register() && reg < uses.size(); ++reg)
        uses[reg] += operand.registers->members[reg] ? 1 : 0;
    }
  }
  size_t most = 0;
  for (size_t reg = 0; reg < uses.size(); ++reg) {
    if (isa.registers[reg].file != kind) continue;
    if (isa.registers[reg].value.is_zero()) zero_ = static_cast<isa::Reg>(reg);
    if (uses[reg] >= most) handiest_ = static_cast<isa::Reg>(reg);
    most = std::max(most, uses[reg]);
  }
}

/// Assumes that one cycle of the latency can be filled with another instruction.
unsigned CostTable::least_cycles(const Operation& operation) const {
  const isa::FormTiming& timing = model_.timing(*operation.form);
  return static_cast<unsigned>(
      std::clamp<Bits>(std::max(timing.issue.facts().min + 1, timing.latency.facts().min), 2, kMostCycles) - 1);
}

Price CostTable::price_at(const Move& move, unsigned bytes) const {
  const auto one = [&](const Operation& operation, unsigned size) {
    constexpr unsigned kMostTieBreak = 6;
    const unsigned cycles = least_cycles(operation);
    const unsigned copy = operation.form->works_in_place() ? 1 : 0;
    if (goal_ == sim::Goal::Speed) return (cycles * kUnit) + size + copy;
    return ((goal_ == sim::Goal::Size ? size : 1) * kUnit) + std::min(2 * cycles, kMostTieBreak) + copy;
  };
  return one(*move.operation, bytes) + (move.tail == nullptr ? 0 : one(*move.tail, move.tail->form->bytes));
}

Price CostTable::price(const Move& move, const Immediates& immediates) const {
  const Operation& operation = *move.operation;
  if (operation.short_forms.empty()) return price(move);
  isa::Instruction instruction{.form = operation.form, .arguments = isa::Arguments(operation.form->operands.size())};
  for (size_t i = 0; i < operation.immediates.size(); ++i)
    instruction.arguments[operation.immediates[i]].value = immediates[i];
  for (size_t i = 0; i < instruction.arguments.size(); ++i) {
    if (operation.form->operands[i].is_register()) instruction.arguments[i].value = handiest_;
  }
  for (size_t i = 0; i < move.wiring.size(); ++i) {
    if (move.wiring[i] == Move::kZero && operation.inputs[i].operand >= 0)
      instruction.arguments[operation.inputs[i].operand].value = zero_;
  }
  const auto fits = [&](const isa::Shorthand* shorthand) {
    return isa::abbreviate(*shorthand, instruction).has_value();
  };
  const auto shorthand = std::ranges::find_if(operation.short_forms, fits);
  return price_at(move, (shorthand == operation.short_forms.end() ? operation.form : (*shorthand)->short_form)->bytes);
}

Price CostTable::risk(const Move& move) const {
  if (goal_ != sim::Goal::Speed) return 0;
  const isa::FormTiming& timing = model_.timing(*move.operation->form);
  const auto most = static_cast<unsigned>(
      std::clamp<Bits>(std::max(timing.issue.facts().max, timing.latency.facts().max), 1, kMostCycles));
  return (most - least_cycles(*move.operation)) * kUnit;
}

}  // namespace whittle::search::derivation
