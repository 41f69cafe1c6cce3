#include "ir/own_literals.hpp"

#include <algorithm>

#include "term/walk.hpp"

namespace whittle::ir {
namespace {

/// Whether the words of a literal can go one by one: it lies in a pool, has a statement for each, and needs no more
/// alignment than they keep.
bool is_row_of_words(const Function& function, const Literals::Literal& literal) {
  const size_t word = function.isa->word / 8;
  return function.literals->pooled.contains(literal.statements[0]) && literal.alignment <= word &&
         literal.bytes.size() == word * (literal.statements.size() - 1);
}

}  // namespace

std::optional<std::pair<std::string, Bits>> label_plus(const Term& address) {
  const bool has_offset = address.is(term::Op::Add) && address[1].is_const();
  const std::optional<std::string> label = isa::symbol_name(has_offset ? address[0] : address);
  if (!label) return std::nullopt;
  return std::pair(*label, has_offset ? address[1].value() : 0);
}

std::vector<isa::Access> loads_through(std::span<const Instruction> code) {
  const isa::Effect& first = *code[0].effect;
  if (first.writes.size() != 1 || first.reads.any() || first.touches_memory() || first.transfers()) return {};
  const auto& [reg, address] = first.writes[0];
  const Term& held = code[0].instruction.form->isa->registers[reg].value;
  for (const Instruction& insn : code.first(std::min(code.size(), kFurthestLoad)).subspan(1)) {
    const isa::Effect& effect = *insn.effect;
    if (effect.transfers() || insn.is_pinned) return {};
    if (!effect.reads[reg] && !effect.written[reg]) continue;
    const auto passes_it_on = [&](const auto& write) { return term::mentions(write.second, held); };
    if (!effect.written[reg] || effect.predicate || std::ranges::any_of(effect.writes, passes_it_on)) return {};
    term::Substitution known;
    known.set(held, address);
    std::vector<isa::Access> accesses(effect.accesses.begin(), effect.accesses.end());
    for (isa::Access& access : accesses) access = access.with(known);
    return accesses;
  }
  return {};
}

std::map<std::string, std::vector<bool>> words_in_use(const Function& function) {
  const size_t word = function.isa->word / 8;
  std::map<std::string, std::vector<bool>> used;
  const auto note = [&](const Instruction& insn, const Term& value, const std::string& label) {
    const Literals::Literal& literal = function.literals->by_label.at(label);
    std::vector<bool>& words = used[label];
    words.resize((literal.bytes.size() + word - 1) / word);
    const auto place = label_plus(value);
    if (place && is_row_of_words(function, literal) && insn.effect->accesses.size() == 1 && !insn.is_pinned &&
        place->second % word == 0 && place->second / word < words.size()) {
      words[place->second / word] = true;
    } else {
      words.assign(words.size(), true);
    }
  };
  for (const Instruction& insn : function.own_literals.empty() ? std::span<const Instruction>() : function.insns) {
    for (const isa::Argument& argument : insn.instruction.arguments) {
      for (const Term& symbol : argument.symbolic ? term::variables(argument.symbolic->value) : std::vector<Term>()) {
        const std::string label = isa::symbol_name(symbol).value_or("");
        if (function.own_literals.contains(label)) note(insn, argument.symbolic->value, label);
      }
    }
  }
  return used;
}

unsigned bytes_of_own_literals(const Function& function) {
  size_t bytes = 0;
  for (const auto& [label, words] : words_in_use(function)) {
    bytes += function.literals->by_label.at(label).bytes.size() -
             (static_cast<size_t>(std::ranges::count(words, false)) * (function.isa->word / 8));
  }
  return static_cast<unsigned>(bytes);
}

}  // namespace whittle::ir
