// A macro need not expand exactly as GNU as expands it, but the prover must find that it does the same.

#include "common/tools.hpp"
#include "ipa/contracts.hpp"
#include "isa/check.hpp"
#include "isa/encoding.hpp"
#include "isa/syntax.hpp"
#include "verify/equivalence.hpp"

namespace whittle::test {
namespace {

using term::Bits;

constexpr Bits kFirstAlias = 0x10000;
constexpr Bits kAliasRoom = 128;

std::optional<std::string> sample_of(const isa::Form& alias, isa::Reg stack_pointer, term::Random& random) {
  const isa::Isa& isa = *alias.isa;
  std::optional<isa::Instruction> instruction = isa::random_instruction(alias, random);
  if (!instruction) return std::nullopt;
  const isa::Parsed numeric = isa::parse(isa, isa::print_exact(*instruction));
  if (numeric.instructions.empty()) return std::nullopt;
  for (size_t i = 0; i < alias.operands.size(); ++i) {
    isa::Argument& argument = instruction->arguments[i];
    // The assembler may use its temporary in ways of its own, and refuses a division by the zero register.
    const bool is_register = alias.operands[i].is_register();
    if (is_register && isa.registers[argument.value].name == isa.dialect.temporary) return std::nullopt;
    if (is_register && argument.value == stack_pointer) return std::nullopt;
    if (is_register && argument.value == 0 && alias.entry->expansion.size() > 3) return std::nullopt;
    if (alias.operands[i].kind != isa::Operand::Kind::Label ||
        !numeric.instructions.back().form->meaning().actions.target)
      continue;
    argument.symbolic =
        std::make_shared<isa::Symbolic>(isa::Symbolic{.value = isa::symbol("9f", isa.word), .text = "9f"});
  }
  return isa::print_exact(*instruction);
}

isa::Instruction without_label(const ir::Instruction& step) {
  isa::Instruction instruction = step.instruction;
  const auto is_label = [](const isa::Argument& argument) { return argument.symbolic != nullptr; };
  instruction.arguments.erase(std::ranges::remove_if(instruction.arguments, is_label).begin(),
                              instruction.arguments.end());
  return instruction;
}

/// The instructions that GNU as made, as text, up to the first that is all ones.
std::string disassembly(const isa::Isa& isa, std::string_view bytes, Bits address) {
  std::string text;
  const std::vector<uint8_t> memory(bytes.begin(), bytes.end());
  for (Bits at = 0; bytes.substr(at, 4) != "\xff\xff\xff\xff";) {
    std::optional<isa::Instruction> instruction = isa::decode(isa, std::span(memory).subspan(at), address + at);
    if (!instruction) return "undecodable";
    for (size_t i = 0; i < instruction->arguments.size(); ++i) {
      if (instruction->form->operands[i].kind != isa::Operand::Kind::Label) continue;
      const std::string label = fmt::format(".L{}", instruction->arguments[i].value - address);
      instruction->arguments[i].symbolic =
          std::make_shared<isa::Symbolic>(isa::Symbolic{.value = isa::symbol(label, isa.word), .text = label});
    }
    text += fmt::format(".L{}: {}\n", at, isa::print_exact(*instruction));
    at += instruction->form->bytes;
  }
  return text;
}

}  // namespace

TEST_CASE("every macro does what GNU as makes of it") {
  const isa::Target& machine = target(GENERATE("pic32", "m4k-be"));
  const isa::Isa& isa = *machine.isa;
  const std::string nop = isa.dialect.nop;
  const std::string leave = fmt::format("{}\n{}\n", machine.abi.return_text, nop);
  term::Random random(6);
  std::vector<std::string> bodies;
  for (const isa::Form& form : isa.forms) {
    const size_t wanted = bodies.size() + (form.is_alias() ? 2 * scale() : 0);
    for (int tries = 0; bodies.size() < wanted; ++tries) {
      if (tries == 2000 * scale()) FAIL("no instance of " << form.pattern());
      const std::optional<std::string> sample = sample_of(form, machine.abi.stack_pointer, random);
      if (sample)
        bodies.push_back(fmt::format("{}\n{}\nli {}, 77\n9:\n{}", *sample, nop,
                                     isa::print_register(isa, machine.abi.results[0]), leave));
    }
  }
  std::string text = fmt::format(".text\n{}\n", fmt::join(isa.dialect.manual_slots, "\n"));
  for (size_t i = 0; i < bodies.size(); ++i) text += fmt::format(".org {}\n{}.word -1\n", i * kAliasRoom, bodies[i]);
  const ScratchFolder scratch;
  const std::string bytes = assemble(machine, text, kFirstAlias, scratch / "aliases");

  ipa::Knowledge knowledge{.unknowns = analysis::Unknowns::Abi};
  knowledge.live_out = isa.writable();
  if (!isa.dialect.temporary.empty()) knowledge.live_out->reset(isa.register_named(isa.dialect.temporary, {}));
  verify::Prover prover;
  for (size_t i = 0; i < bodies.size(); ++i) {
    const std::string theirs =
        disassembly(isa, std::string_view(bytes).substr(i * kAliasRoom, kAliasRoom), kFirstAlias + (i * kAliasRoom));
    const auto a = module_of(machine, function_text(machine, theirs));
    const auto b = module_of(machine, function_text(machine, bodies[i]));
    INFO(machine.name << ":\n" << bodies[i] << "GNU as makes:\n" << theirs);
    const analysis::Contract contract = ipa::contracts_of(*a, knowledge).at("f");
    const verify::Answer answer = verify::may_replace(prover, {.function = a->functions[0], .contract = contract},
                                                      {.function = b->functions[0], .contract = contract}, {}, {});
    INFO(answer.reason);
    // Some instructions are beyond the prover, such as a call into the function itself.
    CHECK((answer.verdict == verify::Verdict::Proved ||
           (answer.verdict == verify::Verdict::Unknown &&
            std::ranges::equal(a->functions[0].insns, b->functions[0].insns, {}, without_label, without_label))));
  }
}

}  // namespace whittle::test
