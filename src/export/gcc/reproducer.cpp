#include "export/gcc/reproducer.hpp"

#include "export/c_expression.hpp"
#include "export/gcc/spelling.hpp"
#include "support/text.hpp"

namespace whittle::exporter::gcc {
namespace {

std::string integer_type(unsigned width) {
  if (width == kWordBits) return "int";
  return width == 8 ? "char" : "short";
}

/// The example's instructions as statements, with a variable for each register.
class Statements {
 public:
  Statements(const Plan& plan, const Port& port) : isa_(*plan.rule->isa), port_(port) {
    RegSet written;
    for (const isa::Instruction& line :
         rules::instantiate(*plan.rule, plan.rule->match, plan.example).value_or(std::vector<isa::Instruction>())) {
      const isa::Effect effect = isa::effect_of(line);
      inputs |= effect.reads & port.registers & isa_.writable() & ~written;
      written |= effect.written & port.registers;
      add(effect);
    }
    temporaries = written & ~inputs;
    results = written & ~plan.example.dead;
  }

  const std::string& name(Reg reg) const { return isa_.registers[reg].name; }

  RegSet inputs;
  RegSet temporaries;
  RegSet results;
  std::string text;

 private:
  std::string memory(const isa::Effect& effect) const {
    const isa::Access& access = effect.accesses[0];
    return fmt::format("*(unsigned {} *) {}", integer_type(access.value.width()), c(access.address, effect));
  }

  std::string c(const Term& term, const isa::Effect& effect) const {
    return c_expression(term, [&](const Term& part) -> std::string {
      if (part.is(term::Op::SExt) && part.width() == kWordBits && (part[0].width() == 8 || part[0].width() == 16))
        return fmt::format("((unsigned) (signed {}) {})", integer_type(part[0].width()), c(part[0], effect));
      if (!part.is(term::Op::Var)) return "";
      if (const std::optional<Reg> reg = isa_.register_of(part)) return name(*reg);
      return effect.touches_memory() && part == effect.accesses[0].value
                 ? fmt::format("((unsigned) {})", memory(effect))
                 : "";
    });
  }

  void add(const isa::Effect& effect) {
    if (effect.target) text += fmt::format("  if ({})\n    event = 0;\n", c(~effect.jumps, effect));
    if (effect.touches_memory() && effect.accesses[0].is_store)
      text += fmt::format("  {} = {};\n", memory(effect), c(effect.accesses[0].value, effect));
    for (const auto& [reg, value] : effect.writes) {
      if (port_.registers[reg]) text += fmt::format("  {} = {};\n", name(reg), c(value, effect));
    }
  }

  const isa::Isa& isa_;
  const Port& port_;
};

enum class Inputs : uint8_t { Arguments, Memory, Registers };

std::string c_function(const Statements& body, Inputs from, const isa::Abi& abi, const Port& port) {
  std::vector<std::string> parameters;
  std::string start;
  for (size_t count = 0; const Reg reg : isa::members(body.inputs)) {
    const std::string& name = body.name(reg);
    if (from == Inputs::Arguments || (from == Inputs::Registers && reg == abi.stack_pointer)) {
      parameters.push_back("unsigned " + name);
    } else if (from == Inputs::Memory) {
      start += fmt::format("  unsigned {} = data[{}];\n", name, count++);
    } else {
      start += fmt::format(
          "  register unsigned in_{0} __asm__ (\"{1}\");\n  __asm__ volatile (\"\" : \"=r\" (in_{0}));\n  unsigned {0} "
          "= in_{0};\n",
          name, port.name_of(reg));
    }
  }
  for (const Reg reg : isa::members(body.temporaries)) start += fmt::format("  unsigned {};\n", body.name(reg));
  std::vector<Reg> results = isa::members(body.results);
  const bool returns = from == Inputs::Arguments && !results.empty();
  std::string end;
  for (size_t i = returns ? 1 : 0; i < results.size(); ++i)
    end += fmt::format("  data[{}] = {};\n", i, body.name(results[i]));
  if (returns) end += fmt::format("  return {};\n", body.name(results[0]));
  if (parameters.empty()) parameters = {"void"};
  return fmt::format("extern volatile unsigned data[], event;\n\n{}\n{} ({})\n{{\n{}{}{}}}\n",
                     returns ? "unsigned" : "void", kReproducerName, fmt::join(parameters, ", "), start, body.text,
                     end);
}

}  // namespace

std::vector<std::string> c_reproducers(const Plan& plan, const isa::Abi& abi, const Port& port) try {
  const Statements body(plan, port);
  std::vector<std::string> files;
  for (const Inputs from : {Inputs::Arguments, Inputs::Memory, Inputs::Registers})
    files.push_back(c_function(body, from, abi, port));
  return files;
} catch (const Unsupported&) {
  return {};
}

std::string rtl_reproducer(const Plan& plan, const isa::Abi& abi, const Port& port) {
  constexpr int kLabel = 1;
  int uid = kLabel;
  RegSet named;
  const auto value = [&](const Term& term) { return rules::evaluate(*plan.rule, term, plan.example); };
  RtlSpeller spell = [&](const Rtl& part) -> std::string {
    if (part.is_number()) return fmt::format("(const_int {})", term::as_signed(value(part.value), kWordBits));
    if (part.is("label_ref")) return fmt::format("(label_ref {})", kLabel);
    if (part.is("mem")) {
      const unsigned bits = part.mode == mode_of(8) ? 8 : kWordBits / (part.mode == kWordMode ? 1 : 2);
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
  const auto fixed = [](Reg reg) { return register_rtl(term::constant(reg, isa::kRegBits)); };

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
    chain += insn("cinsn", operation("set", "", {operation("mem", kWordMode, {stack}), stack}));
    chain +=
        "      (edge-to 4 (flags \"FALLTHRU\")))\n    (block 4\n      (edge-from 2)\n      (edge-from 3 (flags "
        "\"FALLTHRU\"))\n";
    chain += fmt::format("      (clabel {} 2)\n", kLabel) + note(4);
  }
  for (const Reg reg : live) chain += insn("cinsn", operation("use", "", {fixed(reg)}));
  return fmt::format(
      "void __RTL (startwith (\"peephole2\"))\n{0} (void)\n{{\n(function \"{0}\"\n  (insn-chain\n{1}      (edge-to "
      "exit (flags \"FALLTHRU\")))))\n}}\n",
      kReproducerName, chain);
}

}  // namespace whittle::exporter::gcc
