#include "isa/shorthand.hpp"

#include "isa/encoding.hpp"
#include "isa/expression.hpp"
#include "support/text.hpp"

namespace whittle::isa {
namespace {

using Kind = Operand::Kind;

/// Stands in a line's text before the number of an operand.
constexpr char kHole = '\1';

bool is_number(const Operand& operand) {
  return operand.kind == Kind::Signed || operand.kind == Kind::Unsigned || operand.kind == Kind::Either;
}

/// Reads what stands at an operand of the full form from the start of `text`.
std::optional<Shorthand::Source> read_source(const Form& short_form, const Operand& wanted, std::string_view& text) {
  const Isa& isa = *short_form.isa;
  if (text.starts_with(kHole)) {
    const int index = text[1] - 'A';
    text.remove_prefix(2);
    const Operand& given = short_form.operands[index];
    const auto span = [](const Operand& operand) { return operand.registers == nullptr ? 0 : operand.registers->span; };
    const bool fits = is_number(given) ? is_number(wanted) : given.kind == wanted.kind && span(given) == span(wanted);
    return fits ? std::optional(Shorthand::Source{.operand = index}) : std::nullopt;
  }
  if (wanted.is_register()) {
    if (text.starts_with(isa.dialect.register_prefix)) text.remove_prefix(isa.dialect.register_prefix.size());
    const std::string_view name = leading(text, is_word);
    text.remove_prefix(name.size());
    const std::optional<Reg> reg = isa.find_register(name);
    return reg && wanted.registers->members[*reg] ? std::optional(Shorthand::Source{.value = *reg}) : std::nullopt;
  }
  const auto number = read_expression(isa, text, [](std::string_view) { return Term(); }, false);
  if (!number || !is_number(wanted)) return std::nullopt;
  return Shorthand::Source{.value = number->value.value() & term::ones(wanted.width)};
}

/// An argument for one operand as an argument for another, if that can hold it.
std::optional<Argument> convert(const Argument& argument, const Operand& from, const Operand& to) {
  if (!is_number(from) || from.width == to.width) return argument;
  const auto meant = [](Bits bits, const Operand& operand) {
    return operand.kind == Kind::Signed ? static_cast<Bits>(term::as_signed(bits, operand.width)) : bits;
  };
  const Bits number = meant(argument.value, from);
  const Bits bits = number & term::ones(to.width);
  return !argument.symbolic && meant(bits, to) == number ? std::optional(Argument{.value = bits}) : std::nullopt;
}

}  // namespace

LongLine::LongLine(const Form& short_form, const Syntax& line) : short_form_(short_form) {
  for (const auto& [plain, operand] : line)
    text_ += operand < 0 ? plain : std::string{kHole, static_cast<char>('A' + operand)};
  std::erase(text_, ' ');
}

std::optional<Shorthand> LongLine::correspond(const Form& full) const {
  Shorthand result{
      .short_form = &short_form_, .full = &full, .sources = std::vector<Shorthand::Source>(full.operands.size())};
  std::string_view text = text_;
  for (const auto& [plain, operand] : full.syntax) {
    for (const char c : plain) {
      if (c == ' ') continue;
      if (!text.starts_with(c)) return std::nullopt;
      text.remove_prefix(1);
    }
    if (operand < 0) continue;
    const auto source = read_source(short_form_, full.operands[operand], text);
    if (!source) return std::nullopt;
    result.sources[operand] = *source;
  }
  return text.empty() ? std::optional(std::move(result)) : std::nullopt;
}

std::optional<Instruction> abbreviate(const Shorthand& shorthand, const Instruction& full,
                                      std::optional<Bits> address) {
  const std::vector<Operand>& operands = shorthand.full->operands;
  for (size_t i = 0; i < operands.size(); ++i) {
    const auto [operand, value] = shorthand.sources[i];
    if (operand < 0 && operands[i].kind != Kind::Field && full.arguments[i] != Argument{.value = value})
      return std::nullopt;
  }
  Instruction short_form{.form = shorthand.short_form, .arguments = Arguments(shorthand.short_form->operands.size())};
  Bits given = 0;
  for (size_t i = 0; i < operands.size(); ++i) {
    const int operand = shorthand.sources[i].operand;
    if (operand < 0) continue;
    std::optional<Argument> argument = convert(full.arguments[i], operands[i], shorthand.short_form->operands[operand]);
    // One operand of the short form may stand for several of the full form.
    if (!argument || ((given >> operand & 1) != 0 && *argument != short_form.arguments[operand])) return std::nullopt;
    given |= Bits{1} << operand;
    short_form.arguments[operand] = std::move(*argument);
  }
  return solve_fields(short_form, address) ? std::optional(std::move(short_form)) : std::nullopt;
}

bool fits_with_other_registers(const Shorthand& shorthand, Instruction full) {
  for (size_t i = 0; i < full.arguments.size(); ++i) {
    if (!full.form->operands[i].is_register()) continue;
    const auto [operand, value] = shorthand.sources[i];
    if (operand < 0 && full.arguments[i].value != value) return false;
    if (operand < 0) continue;
    // Forms often rule out the first registers of a class, or the same one twice.
    const std::vector<Reg> choices = members(shorthand.short_form->operands[operand].registers->members);
    full.arguments[i].value = choices[choices.size() - 1 - (static_cast<size_t>(operand) % choices.size())];
  }
  return abbreviate(shorthand, full).has_value();
}

std::optional<Instruction> spell_out(const Shorthand& shorthand, const Instruction& short_form, Bits address) {
  Instruction full{.form = shorthand.full, .arguments = {}, .short_form = shorthand.short_form};
  full.arguments.reserve(shorthand.sources.size());
  for (const auto& [operand, value] : shorthand.sources) {
    const std::optional<Argument> argument =
        operand < 0 ? Argument{.value = value}
                    : convert(short_form.arguments[operand], short_form.form->operands[operand],
                              full.form->operands[full.arguments.size()]);
    if (!argument) return std::nullopt;
    full.arguments.push_back(*argument);
  }
  return solve_fields(full, address) ? std::optional(std::move(full)) : std::nullopt;
}

const Form* short_form_of(const Instruction& instruction, std::optional<Bits> address) {
  if (instruction.is_long) return nullptr;
  for (const Shorthand& shorthand : instruction.form->shorthands()) {
    if (shorthand.short_form->bytes > 0 && abbreviate(shorthand, instruction, address)) return shorthand.short_form;
  }
  return nullptr;
}

Instruction shortened(Instruction instruction) {
  if (!instruction.has_symbol()) instruction.short_form = short_form_of(instruction);
  return instruction;
}

}  // namespace whittle::isa
