#include "isa/assembler.hpp"

#include <ranges>
#include <set>

#include "common/tools.hpp"
#include "isa/catalog.hpp"
#include "isa/encoding.hpp"
#include "isa/stepper.hpp"
#include "isa/syntax.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::test {
namespace {

using isa::Instruction;

constexpr Bits kFirstLine = 0x5550000;
constexpr Bits kLineRoom = 64;
constexpr size_t kLinesEach = 3;

std::string prologue(const isa::Isa& isa, Manner manner) {
  const isa::Dialect& dialect = isa.dialect;
  std::vector<std::string> lines = manner.is_free ? dialect.manual_slots : dialect.verbatim;
  if (!dialect.legacy_syntax.empty()) lines.push_back(dialect.legacy_syntax[manner.is_legacy ? 0 : 1]);
  if (is_riscv(isa)) lines.emplace_back(".option arch, +zicsr, +zifencei; .option push");
  for (const isa::spec::State& state : isa.spec.states) {
    if (state.number == isa.state) lines.push_back(state.directives[0]);
  }
  return fmt::format(".text; .balign 8; {}\n", fmt::join(lines, "; "));
}

/// Instructions for a line's prefix to cover, if it is one.
std::string fillers_after(const isa::Isa& isa, const Line& line) {
  const std::vector<Instruction> read = isa.has_prefixes() ? read_line(isa, line, false) : std::vector<Instruction>();
  if (read.size() != 1 || !read[0].form->is(isa::spec::Entry::Kind::Prefix)) return "";
  const isa::Form& nop = *isa::parse_one(isa, isa.dialect.nop).form;
  std::string text;
  for (const isa::Condition condition : isa.prefixes().covered_by(*read[0].form))
    text += nop.under(condition).mnemonic + "; ";
  return text;
}

/// The last word of each line's room holds the number of its bytes.
std::string source_of(const isa::Isa& isa, const std::vector<Line>& lines, Manner manner) {
  std::string text = prologue(isa, manner);
  const bool has_options = is_riscv(isa) && isa.has_short_forms() && !manner.is_free;
  for (size_t i = 0; i < lines.size(); ++i) {
    const Line& line = lines[i];
    const char* const option =
        line.text.starts_with("c.") || line.text.starts_with("cm.") ? "; .option pop; .option push" : "; .option norvc";
    const bool is_written = line.complaint.empty();
    const std::optional<Instruction> prefix = prefix_for(isa, line.condition);
    text +=
        fmt::format(".org {1}{2}\n{5}.La{0}: {3}\n.Lb{0}: {6}.org {4}; .4byte .Lb{0} - .La{0}\n", i,
                    line.address - kFirstLine - (prefix ? prefix->bytes() : 0), has_options ? option : "",
                    is_written ? line.text : "", (kLineRoom * (i + 1)) - 4,
                    prefix && is_written ? isa::print(*prefix) + "; " : "", is_written ? fillers_after(isa, line) : "");
  }
  return text;
}

/// Notes the messages at their lines, and says whether any was new.
bool note_complaints(const std::string& errors, std::vector<Line>& lines) {
  bool is_new = false;
  static const std::regex message(R"(lines\.s:(\d+):(\d+:)? (error|warning|.*unpredictable|.*should be).*)",
                                  std::regex::icase);
  for (const std::string& text : split(errors, "\n")) {
    std::smatch match;
    if (!std::regex_search(text, match, message)) continue;
    const size_t number = (std::stoul(match[1]) - 2) / kLinesEach;
    if (number >= lines.size() || !lines[number].complaint.empty()) continue;
    lines[number].complaint = text.substr(match.position(3));
    is_new = true;
  }
  return is_new;
}

}  // namespace

std::vector<std::string> distinct_targets() {
  const isa::Catalog catalog;
  std::vector<std::string> names{"rv32i_zmmul_zbkb", "rv32imc_zicond_zcb_zcmp_zbb_zbkb", "rv32ec_zcmp",
                                 "rv64i_zmmul_zbkb", "rv64imc_zicond_zcb_zcmp_zba_zbb_zbkb"};
  std::set<std::tuple<std::string, std::vector<std::string>, bool, unsigned>> seen;
  for (const std::string& name : catalog.targets()) {
    const isa::Catalog::Summary summary = catalog.summary(name);
    if (seen.emplace(summary.isa, summary.extensions, summary.is_big_endian, target(name).isa->state).second)
      names.push_back(name);
  }
  return names;
}

std::vector<const isa::Form*> forms_to_test(const isa::Isa& isa) {
  std::vector<const isa::Form*> forms = isa.all_forms();
  // The condition of a prefix is in no encoding, so one for each form is enough.
  const auto is_sampled = [&](const isa::Form& form) {
    return !isa.has_prefixes() || form.condition == 0 || form.condition == 1 + (form.always().number % form.conditions);
  };
  std::erase_if(forms, [&](const isa::Form* form) { return !is_sampled(*form) || form->is_void(); });
  return forms;
}

std::optional<Instruction> prefix_for(const isa::Isa& isa, isa::Condition condition) {
  if (!isa.has_prefixes() || condition == 0) return std::nullopt;
  return Instruction{.form = isa.prefixes().longest_for({&condition, 1}), .arguments = {}};
}

Bits address_of_line(const isa::Isa& isa, size_t number) {
  const Bits room_for_prefix = isa.has_prefixes() ? 4 : 0;
  return kFirstLine + (kLineRoom * number) + room_for_prefix + (term::mix(number) % 4 * isa.granule % 4);
}

void assemble_each(const isa::Target& target, std::vector<Line>& lines, Manner manner) {
  const isa::Isa& isa = *target.isa;
  const ScratchFolder scratch;
  Command command = target.fallback_tools ? target.fallback_tools->assembler : target.tools.compiler;
  if (!target.fallback_tools) {
    std::ranges::copy(command[0].starts_with("clang") ? target.tools.clang_flags : target.tools.flags,
                      std::back_inserter(command));
    command.emplace_back("-c");
    if (isa.spec.name == "mips32") command.emplace_back("-Wa,-mno-fix-loongson3-llsc");
    if (is_riscv(isa)) command.emplace_back("-mno-relax");
    if (isa.spec.name == "xtensa")
      command.emplace_back(manner.is_free ? "-Wa,--no-target-align" : "-Wa,--no-transform");
  }
  command.insert(command.end(), {scratch / "lines.s", "-o", scratch / "lines.o"});
  Finished finished;
  do {
    scratch.write("lines.s", source_of(isa, lines, manner));
    finished = run_program(command);
  } while (note_complaints(finished.errors, lines));
  if (finished.status != 0) FAIL(target.name << ": " << finished.errors.substr(0, 2000));
  const bool is_llvms = command[0].starts_with("clang");
  if (is_llvms) must_run({binutil(test::target("rv32im"), "objcopy"), "-R", ".riscv.attributes", scratch / "lines.o"});
  const std::string plainest = target.abi.stack_alignment == 4 ? "rv32ec" : isa.spec.name + "imac";
  const isa::Target& linking = is_llvms ? test::target(plainest) : target;
  gcc(linking, {scratch / "lines.o", "-o", scratch / "lines", fmt::format("-Wl,-Ttext={:#x},-e,0", kFirstLine)});
  must_run({binutil(linking, "objcopy"), "-O", "binary", "-j", ".text", scratch / "lines", scratch / "lines.bin"});
  const State image{.base = kFirstLine, .memory = must_run({"cat", scratch / "lines.bin"})};
  for (size_t i = 0; i < lines.size(); ++i) {
    const Bits size = image.load(kFirstLine + (kLineRoom * (i + 1)) - 4, 4, isa.big_endian);
    lines[i].bytes = image.memory.substr(lines[i].address - kFirstLine, size);
  }
}

void Faults::note(const Location& where, const Line& line, std::string_view fault) {
  const std::vector<uint8_t> bytes(line.bytes.begin(), line.bytes.end());
  found_.try_emplace(located(where, ""),
                     fmt::format("'{}' at {:#x} ({:02x}): {}", line.text, line.address, fmt::join(bytes, " "), fault));
}

void Faults::report() const {
  for (const auto& [place, fault] : found_) FAIL_CHECK(name_ << ", " << place << fault);
  CHECK(found_.empty());
}

Instruction with_distances(Instruction instruction, Bits address) {
  for (size_t i = 0; i < instruction.arguments.size(); ++i) {
    if (instruction.form->operands[i].kind != isa::Operand::Kind::Label) continue;
    const unsigned word = instruction.form->isa->word;
    const int64_t distance = term::as_signed((instruction.arguments[i].value - address) & term::ones(word), word);
    // The linker takes the address that a jump within a region goes to, but not its distance.
    if (instruction.form->isa->spec.name == "mips32" && std::abs(distance) > 1 << 20) continue;
    instruction.arguments[i].symbolic = std::make_shared<isa::Symbolic>(
        isa::Symbolic{.value = isa::symbol(".", word), .text = fmt::format(".{:+}", distance)});
  }
  return instruction;
}

std::vector<Instruction> read_line(const isa::Isa& isa, const Line& line, bool is_legacy) {
  const isa::Resolver resolve = [&](std::string_view name) {
    return name == "." ? isa::symbol(".", isa.word) : term::Term();
  };
  std::vector<Instruction> instructions =
      isa::parse(isa, line.text, resolve, {.is_legacy = is_legacy, .condition = line.condition}).instructions;
  for (isa::Argument& argument : instructions | std::views::transform(&Instruction::arguments) | std::views::join) {
    if (argument.symbolic)
      argument = {.value = term::evaluate(argument.symbolic->value, [&](const term::Term&) { return line.address; })};
  }
  return instructions;
}

std::vector<Instruction> decode_line(const isa::Isa& isa, const Line& line) {
  const std::vector<uint8_t> memory(line.bytes.begin(), line.bytes.end());
  std::vector<Instruction> instructions;
  for (Bits at = 0; at < memory.size(); at += instructions.back().bytes()) {
    std::optional<Instruction> instruction =
        isa::decode(isa, std::span(memory).subspan(at), line.address + at, isa.has_prefixes() ? line.condition : 0);
    if (!instruction) return {};
    instructions.push_back(std::move(*instruction));
  }
  return instructions;
}

std::string encode_all(const std::vector<Instruction>& instructions, Bits address) {
  std::string bytes;
  for (const Instruction& instruction : instructions) {
    const std::optional<Bits> encoded = isa::encode(instruction, address + bytes.size());
    if (!encoded) return "";
    for (unsigned i = 0; i < instruction.bytes(); ++i) bytes += static_cast<char>(*encoded >> (8 * i));
  }
  return bytes;
}

bool have_same_effect(Instruction a, Instruction b, Bits address) {
  const auto terms = [&](Instruction& instruction) {
    instruction.short_form = nullptr;
    const term::Term& pc = instruction.form->isa->pc;
    isa::Effect effect = effect_of(instruction);
    std::ranges::sort(effect.writes, {}, &std::pair<isa::Reg, term::Term>::first);
    std::vector<term::Term> all{term::constant(static_cast<Bits>(effect.event), 8)};
    const auto add = [&](const term::Term& part) {
      all.push_back(term::substitute(part, pc, term::like(pc, address)));
    };
    isa::Actions::each_term(effect, add);
    for (const auto& [reg, value] : effect.writes) {
      add(term::constant(reg, 8));
      add(value);
    }
    return all;
  };
  return terms(a) == terms(b);
}

}  // namespace whittle::test
