#include "isa/flag_twins.hpp"

#include "isa/encoding.hpp"
#include "support/text.hpp"

namespace whittle::isa {
namespace {

bool writes_flags(const Form& form) {
  return std::ranges::any_of(form.meaning().ports, [&](const Port& port) {
    return port.after && port.operand < 0 && form.isa->flags[port.fixed];
  });
}

const Form* twin_named(const Form& form, const std::string& mnemonic) {
  const auto is_same_piece = [](const Piece& a, const Piece& b) { return a.text == b.text && a.operand == b.operand; };
  for (const Form* other : form.isa->forms_of(mnemonic)) {
    if (!other->is_alias() && other->condition == 0 && std::ranges::equal(other->syntax, form.syntax, is_same_piece) &&
        std::ranges::equal(other->operands, form.operands, {}, &Operand::kind, &Operand::kind) &&
        writes_flags(*other) != writes_flags(form))
      return other;
  }
  return nullptr;
}

/// The instruction in another form, if that takes its operands and differs only in the flags. The last two operands may
/// change places for that.
std::optional<Instruction> in_form(const Instruction& instruction, const Form* form) {
  if (form == nullptr) return std::nullopt;
  const Isa& isa = *form->isa;
  const auto results = [&](const Instruction& any) {
    std::vector<std::pair<Reg, Term>> writes = shared_effect_of(any)->writes;
    std::erase_if(writes, [&](const auto& write) { return isa.flags[write.first]; });
    return writes;
  };
  Instruction twin{.form = form, .arguments = instruction.arguments};
  const size_t count = twin.arguments.size();
  if (!solve_fields(twin)) {
    if (count < 2 || !form->operands[count - 1].is_register() || !form->operands[count - 2].is_register())
      return std::nullopt;
    std::swap(twin.arguments[count - 1], twin.arguments[count - 2]);
    if (!solve_fields(twin)) return std::nullopt;
  }
  return results(twin) == results(instruction) ? std::optional(shortened(std::move(twin))) : std::nullopt;
}

}  // namespace

const Form* flag_setting_twin(const Form& form) {
  if (form.condition != 0 || form.isa->flags.none() || form.is_invented || writes_flags(form)) return nullptr;
  for (char letter = 'a'; letter <= 'z'; ++letter) {
    if (const Form* twin = twin_named(form, form.mnemonic + letter)) return twin;
  }
  return nullptr;
}

std::optional<Instruction> with_flags(const Instruction& instruction) {
  return in_form(instruction, flag_setting_twin(*instruction.form));
}

std::optional<Instruction> without_flags(const Instruction& instruction) {
  const Form& form = *instruction.form;
  if (form.condition != 0 || form.is_invented || !writes_flags(form)) return std::nullopt;
  return in_form(instruction, twin_named(form, form.mnemonic.substr(0, form.mnemonic.size() - 1)));
}

RegSet flags_changed_by(const Effect& effect, const Isa& isa) {
  RegSet changed;
  for (const auto& [reg, value] : effect.writes) changed[reg] = isa.flags[reg] && value != isa.registers[reg].value;
  return changed;
}

}  // namespace whittle::isa
