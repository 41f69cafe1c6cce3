#include "verify/pointers.hpp"

#include "term/walk.hpp"

namespace whittle::verify {
namespace {

bool adds_odd_number(const Term& value) {
  return std::ranges::any_of(term::subterms(value), [](const Term& part) {
    return (part.is(term::Op::Add) || part.is(term::Op::Sub)) && part[1].is_const() && part[1].value() % 2 != 0;
  });
}

}  // namespace

PointerForms::PointerForms(const ir::Function& function) : is_compiled_(static_cast<bool>(function.facts)) {
  if (function.isa->state_mask() == 0) return;
  const ir::Literals& literals = *function.literals;
  for (const std::string& label : function.symbols()) {
    const auto literal = literals.by_label.find(label);
    if (literal == literals.by_label.end()) continue;
    for (const Term& byte : literal->second.bytes) note(literals, byte, false);
  }
  for (const ir::Instruction& insn : function.insns) {
    const isa::Form& form = *insn.instruction.form;
    if (!insn.instruction.has_symbol() || insn.effect->transfers() || insn.effect->touches_memory()) continue;
    for (size_t i = 0; i < form.operands.size(); ++i) {
      const bool is_relative = form.operands[i].kind == isa::Operand::Kind::Label && !form.is_pseudo();
      if (const auto& symbolic = insn.instruction.arguments[i].symbolic) note(literals, symbolic->value, is_relative);
    }
  }
}

void PointerForms::note(const ir::Literals& literals, const Term& value, bool is_relative) {
  for (const Term& symbol : term::variables(value)) {
    const std::string name(isa::symbol_name(symbol).value_or(""));
    if (name.empty() || ir::is_local_label(name) || literals.labels_outside_code.contains(name)) continue;
    const PointerForm offset = adds_odd_number(value) ? PointerForm::OddOffset : PointerForm::EvenOffset;
    by_symbol_[name].insert(is_relative ? PointerForm::FromProgramCounter : offset);
  }
}

std::optional<std::string> PointerForms::ambiguous_with(const ir::Function& replacement) const {
  const PointerForms theirs(replacement);
  for (const auto& [symbol, forms] : theirs.by_symbol_) {
    const auto ours = by_symbol_.find(symbol);
    std::set<PointerForm> known = ours == by_symbol_.end() ? std::set<PointerForm>() : ours->second;
    // GCC gives no function an offset, so what it names in several forms is data.
    if (is_compiled_ && std::ranges::includes(known, forms)) continue;
    known.insert(forms.begin(), forms.end());
    if (known.size() > 1) return symbol;
  }
  return std::nullopt;
}

}  // namespace whittle::verify
