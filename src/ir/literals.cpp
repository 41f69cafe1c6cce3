#include "ir/literals.hpp"

#include "term/bdd.hpp"
#include "term/walk.hpp"

namespace whittle::ir {

using term::Bits;
using term::Term;

std::optional<Bits> offset_in(const isa::Isa& isa, const Term& address, unsigned bytes, const Term& label,
                              Bits alignment) {
  if (label.width() != address.width()) return std::nullopt;
  const Term aligned = label & term::like(label, -alignment);
  const Term placed = term::substitute(address, label, aligned);
  return isa.first_byte(placed, bytes) == placed ? term::constant_value(placed - aligned) : std::nullopt;
}

std::optional<Term> Literals::load(const Term& address, unsigned bytes) const {
  constexpr size_t kLargestAddress = 32;
  if (by_label.empty() || term::subterms(address).size() > kLargestAddress) return std::nullopt;
  const std::vector<Term> variables = term::variables(address);
  const auto found =
      variables.size() == 1 ? by_label.find(isa::symbol_name(variables[0]).value_or("")) : by_label.end();
  if (found == by_label.end()) return std::nullopt;
  const std::optional<Bits> offset = offset_in(*isa_, address, bytes, variables[0], found->second.alignment);
  if (!offset || *offset + bytes > found->second.bytes.size()) return std::nullopt;
  Term value;
  for (const Term& byte : std::span(found->second.bytes).subspan(*offset, bytes)) {
    if (!value) {
      value = byte;
    } else {
      value = isa_->big_endian ? term::concat(value, byte) : term::concat(byte, value);
    }
  }
  return value;
}

bool Literals::names_pool(const isa::Instruction& instruction) const {
  const auto is_pooled = [&](const Term& symbol) {
    const auto found = by_label.find(isa::symbol_name(symbol).value_or(""));
    return found != by_label.end() && pooled.contains(found->second.statements[0]);
  };
  return !pooled.empty() && std::ranges::any_of(instruction.arguments, [&](const isa::Argument& argument) {
    return argument.symbolic && std::ranges::any_of(term::variables(argument.symbolic->value), is_pooled);
  });
}

isa::Instruction Literals::aligned(isa::Instruction instruction) const {
  if (by_label.empty() || (instruction.form->meaning().actions.accesses.empty() && !names_pool(instruction)))
    return instruction;
  for (isa::Argument& argument : instruction.arguments) {
    if (!argument.symbolic) continue;
    term::Substitution align([&](const Term& part) {
      const auto found = by_label.find(isa::symbol_name(part).value_or(""));
      return found == by_label.end() ? part : part & term::like(part, -found->second.alignment);
    });
    argument.symbolic = std::make_shared<isa::Symbolic>(
        isa::Symbolic{.value = align(argument.symbolic->value), .text = argument.symbolic->text});
  }
  return instruction;
}

}  // namespace whittle::ir
