#include "asm/write/low_parts.hpp"

#include "ir/own_literals.hpp"
#include "isa/expression.hpp"
#include "support/text.hpp"

namespace whittle::assembly {
namespace {

/// An operand such as `%hi(x+4)`.
struct AddressPart {
  std::string applied;  ///< The relocation operator, in lower case.
  std::string symbol;
  int64_t offset = 0;
};

std::optional<AddressPart> part_in(const Module& module, const Instruction& insn, std::string_view operand) {
  const isa::Isa& isa = *module.target.isa;
  const std::string applied = lower(trim(operand.substr(0, operand.find('('))));
  if (!contains(operand, '(') || !(isa.spec.relocations.contains(applied) || isa::is_unknown_relocation(applied)))
    return std::nullopt;
  operand.remove_prefix(operand.find('('));
  const auto address = isa::read_expression(isa, operand, module.symbols.resolver(insn.statement + 1), true);
  const auto place = address ? ir::label_plus(address->value) : std::nullopt;
  if (!place) return std::nullopt;
  return AddressPart{.applied = applied, .symbol = place->first, .offset = term::as_signed(place->second, isa.word)};
}

/// The operators and symbols of the operands that have no low part. As GNU as pairs them, a low part serves for its own
/// offset and for smaller ones. Operators that the spec lacks count too, since `%got` of a local symbol needs one.
std::set<std::pair<std::string, std::string>> without_low_part(const Module& module, const Function& function,
                                                               const std::set<std::string>& low_operators) {
  std::vector<AddressPart> others;
  std::map<std::string, int64_t> highest_low_part;
  for (const Instruction& insn : function.insns) {
    for (const isa::Argument& argument : insn.instruction.arguments) {
      auto part = argument.symbolic ? part_in(module, insn, argument.symbolic->text) : std::nullopt;
      if (!part) continue;
      if (low_operators.contains(part->applied)) {
        int64_t& highest = highest_low_part.try_emplace(part->symbol, part->offset).first->second;
        highest = std::max(highest, part->offset);
      } else {
        others.push_back(*std::move(part));
      }
    }
  }
  std::set<std::pair<std::string, std::string>> unpaired;
  for (const AddressPart& part : others) {
    const auto low = highest_low_part.find(part.symbol);
    if (low == highest_low_part.end() || low->second < part.offset) unpaired.emplace(part.applied, part.symbol);
  }
  return unpaired;
}

}  // namespace

void check_low_parts(const Module& module, const Function& original, const Function& changed) {
  const auto& relocations = module.target.isa->spec.elf_relocations;
  std::set<std::string> low_operators;
  for (const auto& [type, relocation] : relocations) {
    const auto low = relocation.low_part ? relocations.find(*relocation.low_part) : relocations.end();
    if (low != relocations.end()) low_operators.insert(lower(low->second.symbol));
  }
  if (low_operators.empty()) return;
  const auto unpaired = without_low_part(module, changed, low_operators);
  if (unpaired.empty()) return;
  const auto before = without_low_part(module, original, low_operators);
  for (const auto& part : unpaired) {
    if (!before.contains(part))
      throw Unsupported(fmt::format("the linker would find no low part for its {}({})", part.first, part.second));
  }
}

}  // namespace whittle::assembly
