#include "asm/read/barriers.hpp"

#include <fmt/format.h>

#include "asm/read/split_functions.hpp"
#include "isa/encoding.hpp"
#include "isa/invented.hpp"
#include "isa/syntax.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::assembly {
namespace {

Instruction pinned_insn(isa::Instruction instruction, size_t statement) {
  Instruction insn(std::move(instruction), statement);
  insn.is_pinned = true;
  return insn;
}

/// The registers that an unknown instruction may change implicitly.
RegSet unguarded(const isa::Isa& isa, const isa::Abi& abi) {
  return RegSet(isa.writable() & ~abi.saved & ~abi.reserved).reset(abi.stack_pointer).reset(abi.link);
}

/// The registers that an unknown instruction may write by name. A register stands for a pair too, and a list for all.
RegSet named_registers(const isa::Isa& isa, std::string_view operands) {
  if (contains(operands, '{')) return isa.writable();
  // An address at the very end leaves its registers as they are.
  if (operands.ends_with(')') || operands.ends_with(']')) operands = operands.substr(0, operands.find_last_of("(["));
  RegSet named;
  const std::string& prefix = isa.dialect.register_prefix;
  for (const std::string_view word : names_in(operands)) {
    if (!word.starts_with(prefix)) continue;
    for (const Reg reg : isa.find_registers(word.substr(prefix.size())))
      named.set(reg).set(std::min<size_t>(reg + 1, isa.registers.size() - 1));
  }
  return named & isa.writable();
}

bool names_program_counter(const isa::Isa& isa, std::string_view word) {
  const std::optional<Reg> reg = isa.dialect.register_prefix.empty() ? isa.find_register(word) : std::nullopt;
  return word == "." || (reg && term::mentions(isa.registers[*reg].value, isa.pc));
}

/// Whether the stack pointer is the first operand, or part of an address that is written back.
bool might_move_stack(const isa::Isa& isa, const isa::Abi& abi, std::string_view operands) {
  const std::string& prefix = isa.dialect.register_prefix;
  const auto is_stack = [&](std::string_view word) {
    return word.starts_with(prefix) && isa.find_register(word.substr(prefix.size())) == abi.stack_pointer;
  };
  const std::vector<std::string_view> words = names_in(operands);
  const bool writes_back = contains(operands, '!') || operands.find("],") != std::string_view::npos;
  return !words.empty() && (writes_back ? std::ranges::any_of(words, is_stack) : is_stack(words[0]));
}

/// Whether an unreadable instruction might jump. A known mnemonic is safe only if one of its forms does not.
bool might_jump(const isa::Isa& isa, const Statement& statement) {
  const auto is_plain = [](const isa::Form* form) { return !form->is_alias() && !form->meaning().actions.target; };
  const std::span<const isa::Form* const> forms = isa.forms_of(statement.name);
  return (isa.dialect.unknown_jumps && matches(statement.text(), *isa.dialect.unknown_jumps)) ||
         (!forms.empty() && std::ranges::none_of(forms, is_plain)) ||
         std::ranges::any_of(names_in(statement.rest),
                             [&](std::string_view word) { return names_program_counter(isa, word); });
}

/// The instructions that the numbers of a directive encode, as far as the spec knows them.
std::vector<isa::Instruction> encoded_by(const Module& module, size_t index, unsigned size) {
  const isa::Isa& isa = *module.lines[index].isa;
  std::vector<uint8_t> bytes;
  const Statement& written = module.source.statements[index];
  for (const std::string& argument : written.arguments()) {
    std::string_view text = argument;
    const auto number = isa::read_expression(isa, text, module.symbols.resolver(index), true);
    if (!number || !number->value.is_const() || !trim(text).empty()) return {};
    // With a suffix for long instructions, a raw one is written as several of the shortest size, the highest first.
    const bool has_units = !isa.dialect.long_suffix.empty() && written.is_one_of(isa.dialect.raw_instructions);
    const unsigned unit = has_units ? isa.granule : size;
    const Bits value = number->value.value();
    for (unsigned left = has_units && value <= term::ones(8 * unit) ? unit : size; left > 0; left -= unit) {
      for (unsigned i = 0; i < unit; ++i)
        bytes.push_back(static_cast<uint8_t>(value >> (8 * (left - unit + (isa.big_endian ? unit - 1 - i : i)))));
    }
  }
  std::vector<isa::Instruction> instructions;
  for (size_t at = 0; at < bytes.size();) {
    const std::optional<isa::Instruction> next = isa::decode(isa, std::span(bytes).subspan(at), 0);
    if (next) instructions.push_back(*next);
    at += next ? next->bytes() : size;
  }
  return instructions;
}

/// A key that is equal only for equivalent opaque instructions. It includes what their symbols resolve to.
std::string identity_of(const Module& module, size_t statement) {
  const Statement& written = module.source.statements[statement];
  std::string text = fmt::to_string(fmt::join(split(written.text(), " \t"), " "));
  for (const std::string_view word : names_in(written.rest)) {
    const Term value = is_digit(word[0]) ? Term() : module.symbols.resolve(word, statement);
    if (value && value.is_const()) text += fmt::format(" ({} = {})", word, value.value());
  }
  return text;
}

}  // namespace

Instruction fence_at(const Module& module, size_t statement) {
  const isa::Isa& isa = *module.lines[statement].isa;
  const RegSet spoils = isa.writable().reset(module.target.abi.stack_pointer);
  return pinned_insn(isa::invent(isa, {.text = "(inline assembly)", .is_barrier = true, .spoils = spoils}), statement);
}

unsigned usual_bytes(const isa::Isa& isa) {
  const unsigned of_nop = isa.dialect.nop.empty() ? isa.granule : isa::parse_one(isa, isa.dialect.nop).form->bytes;
  return std::max(of_nop, isa.dialect.long_suffix.empty() ? 0 : 2 * isa.granule);
}

Instruction opaque_insn(const Module& module, size_t statement) {
  const Statement& written = module.source.statements[statement];
  const Line& line = module.lines[statement];
  const isa::Isa& isa = *line.isa;
  const isa::Abi& abi = module.target.abi;
  const std::string problem =
      line.unreadable.empty() ? fmt::format("'{:.80}' might be a jump", written.text()) : line.unreadable;
  if (might_jump(isa, written) || might_move_stack(isa, abi, written.rest)) throw Unsupported(problem);

  const unsigned datum = datum_size(written, isa.dialect);
  const unsigned size = datum != 0 ? datum : usual_bytes(isa);
  RegSet spoils = unguarded(isa, abi) | named_registers(isa, written.rest);
  if (written.kind == Statement::Kind::Directive) {
    const std::vector<isa::Instruction> known = encoded_by(module, statement, size);
    for (const isa::Instruction& instruction : known) {
      const isa::Effect effect = effect_of(instruction);
      if (effect.event == isa::Event::Trap && known.size() == 1) return pinned_insn(instruction, statement);
      if (effect.target || effect.event == isa::Event::Leave || effect.rotation || effect.written[abi.stack_pointer] ||
          instruction.form->is(isa::spec::Entry::Kind::Prefix))
        throw Unsupported(problem);
      spoils |= effect.written;
    }
    if (known.empty()) spoils |= abi.saved;
  }
  const size_t count = datum != 0 ? written.arguments().size() : 1;
  return pinned_insn(isa::invent(isa, {.text = identity_of(module, statement),
                                       .bytes = static_cast<unsigned>(std::max<size_t>(count, 1)) * size,
                                       .is_barrier = true,
                                       .spoils = spoils.reset(abi.stack_pointer)}),
                     statement);
}

bool defines_own(const Module& module, const std::string& name) {
  const auto label = module.labels.find(name);
  return label != module.labels.end() && module.source.statements[label->second].where.line != 0;
}

std::vector<Instruction> routine_insns(const Module& module, size_t statement) {
  const Line& line = module.lines[statement];
  const isa::Isa& isa = *line.isa;
  const Statement& written = module.source.statements[statement];
  const std::string text = written.text();
  std::vector<Instruction> insns;
  const auto callee = line.insns.empty() || !line.insns[0].effect->target
                          ? std::nullopt
                          : isa::symbol_name(line.insns[0].effect->target);
  if (callee && defines_own(module, *callee)) return insns;
  for (const auto& [pattern, replacement] : isa.dialect.routines) {
    if (!matches(text, pattern)) continue;
    for (const std::string& part : split(std::regex_replace(text, pattern, replacement), ";")) {
      isa::Parsed parsed = isa::parse(isa, part, module.symbols.resolver(statement));
      if (part.starts_with('?'))
        parsed.instructions = {isa::invent(
            isa, {.text = part, .bytes = isa.granule, .is_barrier = true, .spoils = named_registers(isa, part)})};
      if (parsed.instructions.empty()) throw Unsupported(located(written.where, parsed.problem));
      for (isa::Instruction& instruction : parsed.instructions) {
        insns.push_back(pinned_insn(std::move(instruction), statement));
        insns.back().is_glued = insns.size() > 1;
      }
    }
    break;
  }
  // The expansion of a routine takes only as many bytes as the call that it stands for.
  for (size_t i = line.insns.empty() ? 1 : 0; i < insns.size() && written.kind == Statement::Kind::Instruction; ++i)
    insns[i].share = static_cast<uint8_t>(i < line.insns.size() ? line.insns[i].bytes() : 0);
  return insns;
}

Instruction dispatch_insn(const Instruction& call, const std::string& table, const isa::Abi& abi) {
  const isa::Isa& isa = *call.instruction.form->isa;
  isa::Sketch sketch{.text = isa::print(call.instruction),
                     .bytes = call.bytes(),
                     .target = isa::symbol(table, isa.word) ^ isa.registers[abi.arguments.at(0)].value ^
                               isa::symbol(isa::symbol_name(call.effect->target).value_or(""), isa.word),
                     .spoils = RegSet(isa.flags).set(abi.link)};
  // A linker stub may clobber these registers, and the original code may rely on there being no stub.
  for (const Reg reg : isa::members(abi.call_clobbers))
    sketch.writes.emplace_back(reg, isa.registers[reg].value ^ isa::symbol("%stub", isa.word));
  return pinned_insn(isa::invent(isa, sketch), call.statement);
}

Instruction repeat_insn(const isa::Isa& isa, const std::string& start, size_t statement) {
  const Reg counter = isa.hardware_loop.value_or(isa::Isa::HardwareLoop{}).count;
  const Term& count = isa.registers[counter].value;
  const Term goes_on = term::nonzero(count);
  return pinned_insn(isa::invent(isa, {.text = "(end of loop)",
                                       .target = isa::symbol(start, isa.word),
                                       .jumps = goes_on,
                                       .writes = {{counter, count - term::zext(goes_on, count.width())}}}),
                     statement);
}

Function without_fences(Function function) {
  std::vector<size_t> places{0};
  for (const Instruction& insn : function.insns) places.push_back(places.back() + (insn.is_fence() ? 0 : 1));
  std::erase_if(function.insns, [](const Instruction& insn) { return insn.is_fence(); });
  for (auto& [label, insn] : function.labels) insn = places[insn];
  return function;
}

}  // namespace whittle::assembly
