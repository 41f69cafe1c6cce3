#include "verify/pointers.hpp"

#include "term/walk.hpp"

namespace whittle::verify {
namespace {

enum class Way : uint8_t { EvenOffset, OddOffset, FromProgramCounter };
using Ways = std::map<std::string, std::set<Way>>;

bool adds_odd_number(const Term& value) {
  return std::ranges::any_of(term::subterms(value), [](const Term& part) {
    return (part.is(term::Op::Add) || part.is(term::Op::Sub)) && part[1].is_const() && part[1].value() % 2 != 0;
  });
}

void note(const ir::Literals& literals, const Term& value, bool is_relative, Ways& ways) {
  for (const Term& symbol : term::variables(value)) {
    const std::string name(isa::symbol_name(symbol).value_or(""));
    if (name.empty() || ir::is_local_label(name) || literals.data_labels.contains(name)) continue;
    const Way offset = adds_odd_number(value) ? Way::OddOffset : Way::EvenOffset;
    ways[name].insert(is_relative ? Way::FromProgramCounter : offset);
  }
}

Ways ways_in(const ir::Function& function) {
  const ir::Literals& literals = *function.literals;
  Ways ways;
  for (const std::string& label : function.symbols()) {
    const auto literal = literals.by_label.find(label);
    if (literal == literals.by_label.end()) continue;
    for (const Term& byte : literal->second.bytes) note(literals, byte, false, ways);
  }
  for (const ir::Instruction& insn : function.insns) {
    const isa::Form& form = *insn.instruction.form;
    if (!insn.instruction.has_symbol() || insn.effect->transfers() || insn.effect->touches_memory()) continue;
    for (size_t i = 0; i < form.operands.size(); ++i) {
      const bool is_relative = form.operands[i].kind == isa::Operand::Kind::Label && !form.is_pseudo();
      if (const auto& symbolic = insn.instruction.arguments[i].symbolic)
        note(literals, symbolic->value, is_relative, ways);
    }
  }
  return ways;
}

}  // namespace

std::optional<std::string> ambiguous_pointer(const ir::Function& original, const ir::Function& replacement) {
  if (original.isa->state_mask() == 0) return std::nullopt;
  Ways all = ways_in(original);
  for (const auto& [symbol, ways] : ways_in(replacement)) {
    std::set<Way>& known = all[symbol];
    // GCC gives no function an offset, so what it names in several ways is data.
    if (original.facts && std::ranges::includes(known, ways)) continue;
    known.insert(ways.begin(), ways.end());
    if (known.size() > 1) return symbol;
  }
  return std::nullopt;
}

}  // namespace whittle::verify
