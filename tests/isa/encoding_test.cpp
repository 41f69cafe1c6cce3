// Every form that has an encoding is held to the assembler: its spelling, its bytes, and its idioms and short forms.

#include "isa/encoding.hpp"

#include "common/tools.hpp"
#include "isa/assembler.hpp"
#include "isa/check.hpp"
#include "isa/stepper.hpp"
#include "isa/syntax.hpp"
#include "support/text.hpp"

namespace whittle::test {
namespace {

using isa::Instruction;
using Kind = isa::spec::Entry::Kind;

/// What the target's assembler cannot make. GNU as has the first two for the ESP8266; llvm-mc places the pool of the
/// second wrongly. For the others the test in QEMU shows that the bytes are right.
bool is_beyond_assembler(const isa::Target& machine, const isa::Form& form) {
  // LLVM calls only symbols. GNU as gives the Cortex-M23 the short reach of ARMv4T, and refuses a wide shift that is
  // spelled as a move and has a short form. Other targets and forms have the same entries.
  if (machine.tools.compiler.at(0).starts_with("clang") && !machine.fallback_tools) return form.is_pseudo();
  if (machine.name == "cortex-m23" && form.mnemonic == "bl") return true;
  if (machine.isa->has_prefixes())
    return std::regex_match(form.always().pattern(),
                            std::regex(form.condition == 0 ? "movs .*(ls[lr]|asr).*" : "mov .*(ls[lr]|asr).*"));
  if (machine.name == "cortex-m0" || machine.name == "cortex-m23") return form.pattern() == "nop {0}";
  return machine.name == "esp32" && contains(std::array{"ssa8b", "l32r", "l32ai", "s32ri"}, form.mnemonic);
}

/// whittle counts the bytes that GNU as makes.
bool is_shortened_by_llvm_alone(const isa::Target& machine, const Line& line) {
  return machine.tools.compiler.at(0).starts_with("clang") && line.text.starts_with("add ") &&
         line.text.ends_with(", zero");
}

/// An assembler takes only the numbers of the special registers that its processor has.
bool has_special_number(const isa::Form& form) { return contains(std::array{"rsr", "wsr", "xsr"}, form.mnemonic); }

/// The form that a line is read as, if it means the same. Of two rows with one spelling, that is the first.
const isa::Form* form_read(const Instruction& meant, const Line& line) {
  const std::vector<Instruction> read = read_line(*meant.form->isa, line, false);
  if (encode_all(read, line.address) == encode_all({meant}, line.address)) return meant.form;
  const bool is_twin = read.size() == 1 && read[0].form != meant.form && read[0].form->entry == meant.form->entry;
  return is_twin && have_same_effect(read[0], meant, line.address) ? read[0].form : nullptr;
}

struct Samples {
  std::vector<Line> lines;
  std::vector<Instruction> instructions;  ///< A short form stands for itself.
};

template <typename Print>
Samples samples_of(const isa::Target& machine, uint64_t seed, Print print) {
  const isa::Isa& isa = *machine.isa;
  term::Random random(seed);
  Samples samples;
  for (const isa::Form* each : forms_to_test(isa)) {
    const isa::Form& form = *each;
    if (form.bytes == 0 || form.is(Kind::Pooled) || is_beyond_assembler(machine, form)) continue;
    const int usual = form.unpredicated == nullptr || form.is(Kind::Short) ? 12 : 1;
    for (int i = (has_special_number(form) ? 100 : usual) * scale(); i > 0; --i) {
      // GNU as wants the distance to a literal for `pc` to be a multiple of four.
      const Bits mask = isa.has_prefixes() && form.timing == "load_pc" ? ~Bits{3} : ~Bits{0};
      const Bits address = address_of_line(isa, samples.lines.size()) & mask;
      const Instruction instruction = must(isa::random_instruction(form, random, address));
      const std::string text = print(instruction, address);
      if (text.empty()) continue;
      samples.lines.push_back({.text = text, .address = address, .condition = form.condition});
      samples.instructions.push_back(instruction);
    }
  }
  return samples;
}

}  // namespace

TEST_CASE("every form is encoded as the assembler encodes it, and is read and decoded back") {
  const isa::Target& machine = target(GENERATE(from_range(distinct_targets())));
  const isa::Isa& isa = *machine.isa;
  auto [lines, instructions] = samples_of(machine, 5, [](const Instruction& instruction, Bits address) {
    Instruction exact = with_distances(instruction, address);
    const isa::Form& form = *instruction.form;
    const auto is_short = [](const isa::Shorthand& shorthand) { return shorthand.short_form->bytes > 0; };
    exact.is_long = !form.isa->dialect.long_suffix.empty() && form.bytes > form.isa->granule &&
                    std::ranges::any_of(form.shorthands(), is_short);
    return isa::print_exact(exact);
  });
  assemble_each(machine, lines, {});
  Faults faults(machine);
  std::map<const isa::Form*, std::pair<const Line*, bool>> matched;
  for (size_t i = 0; i < lines.size(); ++i) {
    const Line& line = lines[i];
    const isa::Form& form = *instructions[i].form;
    const Bits bytes = must(isa::encode(instructions[i], line.address));
    const Instruction meant = must(isa::decode(form, bytes, line.address));
    const std::string ours = encode_all({meant}, line.address);
    const std::vector<Instruction> theirs = decode_line(isa, line);
    auto& [example, is_exact] = matched[&form];
    example = &line;
    const isa::Form* const read = form_read(meant, line);
    is_exact = is_exact || ours == line.bytes || read != meant.form;
    if (!line.complaint.empty()) {
      if (!has_special_number(form)) faults.note(form.where(), line, line.complaint);
    } else if (read == nullptr) {
      faults.note(form.where(), line, "it is read as something else");
    } else if (ours == line.bytes) {
      if (!form.is_pseudo() && theirs != std::vector{meant})
        faults.note(form.where(), line, "it is decoded as something else");
    } else if (ours.size() != line.bytes.size() || theirs.size() != 1 ||
               !have_same_effect(theirs[0], meant, line.address)) {
      // For some operands the assembler prefers another instruction that does the same.
      faults.note(form.where(), line, fmt::format("whittle encodes it as {:#x}", bytes));
    }
  }
  for (const auto& [form, result] : matched) {
    if (!result.second) faults.note(form->where(), *result.first, "no instance has the assembler's bytes");
  }
  faults.report();
}

TEST_CASE("what is printed means the same to the assembler, and has the size that is counted") {
  const isa::Target& machine = target(GENERATE(from_range(distinct_targets())));
  const isa::Isa& isa = *machine.isa;
  const auto as_counted = [](const Instruction& instruction, Bits address) {
    Instruction full = must(isa::decode(*instruction.form, must(isa::encode(instruction, address)), address));
    full.is_long = false;
    full.short_form = isa::short_form_of(full, address);
    return full;
  };
  auto [lines, instructions] = samples_of(machine, 6, [&](const Instruction& instruction, Bits address) {
    const Instruction spelled = with_distances(as_counted(instruction, address), address);
    const std::string text = isa::print(spelled);
    // The other test has the rest. Whether a label is near enough for a short form is left to the assembler.
    const bool is_new = text != isa::print_exact(spelled) || (isa.has_short_forms() && !spelled.has_symbol());
    return is_new ? text : "";
  });
  assemble_each(machine, lines, {.is_free = isa.has_short_forms()});
  Faults faults(machine);
  for (size_t i = 0; i < lines.size(); ++i) {
    const Line& line = lines[i];
    Instruction meant = as_counted(instructions[i], line.address);
    // A short sum has its destination first. The terms of its carry do not show that the order does not matter.
    if (meant.form->mnemonic == "adcs" && meant.short_form != nullptr && meant.arguments[0] == meant.arguments[2])
      std::swap(meant.arguments[1], meant.arguments[2]);
    const std::vector<Instruction> theirs = decode_line(isa, line);
    if (!line.complaint.empty()) {
      if (!has_special_number(*meant.form)) faults.note(meant.form->where(), line, line.complaint);
    } else if (theirs.size() != 1 || !have_same_effect(theirs[0], meant, line.address)) {
      faults.note(meant.form->where(), line, "the assembler makes something else");
    } else if (meant.bytes() != line.bytes.size() && !with_distances(meant, line.address).has_symbol() &&
               !is_shortened_by_llvm_alone(machine, line)) {
      faults.note(meant.form->where(), line, fmt::format("whittle counts {} bytes", meant.bytes()));
    }
  }
  faults.report();
}

TEST_CASE("every pooled form loads its value as the assembler's does") {
  const isa::Target& machine = target(GENERATE("arm9", "arm9-thumb", "esp8266"));
  const isa::Isa& isa = *machine.isa;
  constexpr Bits kStart = 0x10000;
  term::Random random(7);
  std::vector<Instruction> instructions;
  const std::string state = isa.spec.states.empty() ? "" : isa.spec.states[isa.state].directives[0];
  std::string text =
      fmt::format(".text\n{}\n{}\n.globl start\nstart:\n", state, isa.spec.states.empty() ? isa.dialect.pool[0] : "");
  for (const isa::Form* form : isa.all_forms()) {
    if (!form->is(Kind::Pooled)) continue;
    instructions.push_back(must(isa::random_instruction(*form, random)));
    instructions.back().arguments.back().value = random.next() & term::ones(32);
    text += isa::print_exact(instructions.back()) + '\n';
  }
  const ScratchFolder scratch;
  const Command flags{isa.spec.states.empty() ? "-Wa,--text-section-literals" : "-w", "-Wl,-e,start"};
  const State image{.base = kStart, .memory = assemble(machine, text, kStart, scratch / "pooled", flags)};
  const std::vector<uint8_t> memory(image.memory.begin(), image.memory.end());
  Bits at = (address_of(machine, scratch / "pooled", "start") & ~isa.state_mask()) - kStart;
  REQUIRE(!instructions.empty());
  for (const Instruction& ours : instructions) {
    INFO(machine.name << ": " << isa::print_exact(ours));
    const Instruction theirs = must(isa::decode(isa, std::span(memory).subspan(at), kStart + at));
    CHECK(ours.bytes() == theirs.bytes() + 4);
    for (int i = 0; i < 16; ++i) {
      State before = image;
      for (const isa::Register& reg : isa.registers)
        before.registers.push_back(random.next() & term::ones(reg.value.width()));
      CHECK(step(ours, effect_of(ours), before).registers == step(theirs, effect_of(theirs), before).registers);
    }
    at += theirs.bytes();
  }
}

TEST_CASE("the built-in specs have no faults") {
  const Outcome outcome = whittle({"isa", "check"});
  CHECK(outcome.errors.empty());
  CHECK(outcome.status == 0);
}

}  // namespace whittle::test
