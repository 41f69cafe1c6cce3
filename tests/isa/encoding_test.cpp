#include "isa/encoding.hpp"

#include "common/tools.hpp"
#include "isa/check.hpp"
#include "isa/syntax.hpp"

namespace whittle::test {

using isa::Instruction;
using term::Bits;

namespace {

constexpr Bits kStart = 0x5550000;

/// The instruction's text at `address`, with its labels written as distances.
std::string text_at(Instruction instruction, Bits address) {
  for (size_t i = 0; i < instruction.arguments.size(); ++i) {
    if (instruction.form->operands[i].kind != isa::Operand::Kind::Label) continue;
    const int64_t distance = term::as_signed((instruction.arguments[i].value - address) & term::ones(32), 32);
    // The linker takes a far jump's address, but not its distance.
    if (std::abs(distance) > 1 << 20 && !instruction.form->is_pseudo()) continue;
    const std::string text = fmt::format(".{:+}", distance);
    instruction.arguments[i].symbolic =
        std::make_shared<isa::Symbolic>(isa::Symbolic{.value = isa::symbol(".", 32), .text = text});
  }
  return isa::print_exact(instruction);
}

}  // namespace

TEST_CASE("every form is encoded as GNU as encodes it, and decoded back") {
  const isa::Target& machine = target(GENERATE(from_range(built_in_targets())));
  const isa::Isa& isa = *machine.isa;
  term::Random random(5);
  std::vector<std::pair<Instruction, Bits>> placed;
  std::string text = fmt::format(".text\n{}\n", fmt::join(isa.dialect.verbatim, "\n"));
  Bits address = kStart;
  for (const isa::Form& form : isa.forms) {
    for (int i = 0; i < 12 * scale() && !form.is_alias(); ++i) {
      const std::optional<Instruction> instruction = isa::random_instruction(form, random, address);
      if (!instruction) throw std::logic_error("no instance of " + form.pattern());
      text += text_at(*instruction, address) + '\n';
      placed.emplace_back(*instruction, std::exchange(address, address + form.bytes));
    }
  }
  const ScratchFolder scratch;
  const std::string theirs = assemble(machine, text, kStart, scratch / "forms");
  for (const auto& [instruction, at] : placed) {
    INFO(machine.name << ": " << text_at(instruction, at));
    const std::string bytes = theirs.substr(at - kStart, instruction.form->bytes);
    const std::vector<uint8_t> memory(bytes.begin(), bytes.end());
    Bits loaded = 0;
    for (size_t i = 0; i < memory.size(); ++i) loaded |= Bits{memory[i]} << (8 * i);
    REQUIRE(isa::encode(instruction, at) == loaded);
    REQUIRE((instruction.form->is_pseudo() ? isa::decode(*instruction.form, loaded, at)
                                           : isa::decode(isa, memory, at)) == instruction);
  }
}

TEST_CASE("the built-in specs have no faults") {
  const Outcome outcome = whittle({"isa", "check"});
  CHECK(outcome.errors.empty());
  CHECK(outcome.status == 0);
}

}  // namespace whittle::test
