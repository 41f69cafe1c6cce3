#include "export/gcc/reproducer.hpp"

#include "export/gcc/spelling.hpp"
#include "export/lift.hpp"
#include "support/text.hpp"

namespace whittle::exporter::gcc {

std::string rtl_reproducer(const Plan& plan, const isa::Abi& abi, const Port& port) {
  constexpr int kLabel = 1;
  int uid = kLabel;
  RegSet named;
  const auto value = [&](const Term& term) { return rules::evaluate(*plan.rule, term, plan.example); };
  RtlSpeller spell = [&](const Rtl& part) -> std::string {
    if (part.is_number()) return fmt::format("(const_int {})", term::as_signed(value(part.value), port.word));
    if (part.is("label_ref")) return fmt::format("(label_ref {})", kLabel);
    if (part.is("mem")) {
      const unsigned bits = width_of(part.mode);
      return fmt::format("(mem:{} {} [0  S{} A{}])", part.mode, print(part.parts[0], spell), bits / 8, bits);
    }
    if (!part.is_register()) return "";
    named.set(value(part.value));
    return fmt::format("(reg:{} {})", part.mode, port.name_of(static_cast<Reg>(value(part.value))));
  };
  const auto insn = [&](std::string_view kind, const Rtl& rtl) {
    return fmt::format("      ({} {} {})\n", kind, ++uid, print(rtl, spell));
  };
  const auto note = [&](int block) {
    return fmt::format("      (cnote {} [bb {}] NOTE_INSN_BASIC_BLOCK)\n", ++uid, block);
  };
  const auto fixed = [&](Reg reg) { return register_rtl(term::constant(reg, isa::kRegBits), port.word_mode()); };

  std::string chain = "    (block 2\n      (edge-from entry (flags \"FALLTHRU\"))\n" + note(2);
  for (const rules::Line& line : plan.rule->match) {
    const Rtl rtl = usual_spelling(line, port).rtl;
    chain += insn(rtl.parts[0].is("pc") ? "cjump_insn" : "cinsn", rtl);
  }
  const std::vector<Reg> live = isa::members(named & ~plan.example.dead);
  if (plan.rule->has_branch()) {
    chain +=
        "      (edge-to 3 (flags \"FALLTHRU\"))\n      (edge-to 4))\n    (block 3\n      (edge-from 2 (flags "
        "\"FALLTHRU\"))\n" +
        note(3);
    const Rtl stack = fixed(abi.stack_pointer);
    chain += insn("cinsn", operation("set", "", {operation("mem", port.word_mode(), {stack}), stack}));
    chain +=
        "      (edge-to 4 (flags \"FALLTHRU\")))\n    (block 4\n      (edge-from 2)\n      (edge-from 3 (flags "
        "\"FALLTHRU\"))\n";
    chain += fmt::format("      (clabel {} 2)\n", kLabel) + note(4);
  }
  for (const Reg reg : live) chain += insn("cinsn", operation("use", "", {fixed(reg)}));
  return fmt::format(
      "void __RTL (startwith (\"peephole2\"))\n{0} (void)\n{{\n(function \"{0}\"\n  (insn-chain\n{1}      (edge-to "
      "exit (flags \"FALLTHRU\")))))\n}}\n",
      kLiftedName, chain);
}

}  // namespace whittle::exporter::gcc
