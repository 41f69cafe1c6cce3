#include "ir/literals.hpp"

#include "support/extent.hpp"
#include "term/bdd.hpp"
#include "term/walk.hpp"

namespace whittle::ir {

using term::Bits;
using term::Term;

std::optional<Bits> offset_in(const isa::Isa& isa, const Term& address, unsigned bytes, const Term& label,
                              Bits alignment) {
  if (label.width() != address.width()) return std::nullopt;
  const auto offset_from = [&](const Term& place) {
    const Term placed = term::substitute(address, label, place);
    return isa.first_byte(placed, bytes) == placed ? term::constant_value(placed - place) : std::nullopt;
  };
  const Term aligned = label & term::like(label, -alignment);
  const auto is_high_part = [](const Term& part) { return part.is(term::Op::Extract) && part.value() > 0; };
  const std::optional<Bits> anywhere = offset_from(aligned);
  if (anywhere || label.width() <= 32 || std::ranges::none_of(term::subterms(address), is_high_part)) return anywhere;
  // The parts of an address may hold only 32 bits with a sign, and the linker then refuses a label that is further off.
  // The labels that it takes are tried in two halves, of 31 bits each. These stop short of the ends, where the parts of
  // a label with an offset overflow.
  constexpr Bits kMiddle = (Bits{1} << 30) - (Bits{1} << 16);
  const Term near = term::sext_in_place(aligned, 31);
  const std::optional<Bits> above = offset_from(near + term::like(near, kMiddle));
  return above && above == offset_from(near - term::like(near, kMiddle)) ? above : std::nullopt;
}

std::optional<Term> Literals::load(const Term& address, unsigned bytes) const {
  constexpr size_t kLargestAddress = 32;
  if (by_label.empty() || term::subterms(address).size() > kLargestAddress) return std::nullopt;
  const std::vector<Term> variables = term::variables(address);
  const auto found =
      variables.size() == 1 ? by_label.find(isa::symbol_name(variables[0]).value_or("")) : by_label.end();
  if (found == by_label.end()) return std::nullopt;
  const std::optional<Bits> offset = offset_in(*isa_, address, bytes, variables[0], found->second.alignment);
  if (!offset || !lies_within(*offset, bytes, found->second.bytes.size())) return std::nullopt;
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
