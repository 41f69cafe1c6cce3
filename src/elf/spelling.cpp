#include "elf/spelling.hpp"

#include "isa/syntax.hpp"

namespace whittle::elf {

void name_operand(isa::Instruction& instruction, size_t operand, std::string text) {
  instruction.arguments[operand] = {
      .symbolic = std::make_shared<isa::Symbolic>(isa::Symbolic{.value = {}, .text = std::move(text)})};
}

std::string spelling(const isa::Instruction& instruction) {
  const isa::Isa& isa = *instruction.form->isa;
  if (isa.dialect.spells_short_forms && instruction.short_form != nullptr) {
    if (const auto short_form = abbreviate(isa.meaning_of(*instruction.short_form), instruction))
      return print_exact(*short_form);
  }
  return print(instruction);
}

std::string data_directive(unsigned size) { return size == 1 ? ".byte" : fmt::format(".{}byte", size); }

}  // namespace whittle::elf
