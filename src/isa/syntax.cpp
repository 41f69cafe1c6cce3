#include "isa/syntax.hpp"

#include <fmt/format.h>

#include "isa/encoding.hpp"
#include "isa/expand.hpp"
#include "support/text.hpp"

namespace whittle::isa {
namespace {

using Kind = Operand::Kind;

/// Of the ranges that a number is out of, the last is named, since specs list the short forms first.
constexpr int kOutOfRange = 2;

/// Why a spelling did not fit. The one that got furthest is the one that the writer meant.
struct Mismatch {
  size_t unread = SIZE_MAX;
  int weight = 0;
  std::string message;

  void note(std::string_view rest, int importance, std::string text) {
    if (rest.size() < unread || (rest.size() == unread && importance >= weight + (importance == kOutOfRange ? 0 : 1))) {
      *this = {.unread = rest.size(), .weight = importance, .message = std::move(text)};
    }
  }
};

/// The numbers that may be written for an operand.
std::pair<int64_t, int64_t> range_of(const Operand& operand) {
  const auto half = static_cast<int64_t>(term::sign_bit(operand.width));
  return {operand.kind == Kind::Unsigned ? 0 : -half, operand.kind == Kind::Signed ? half - 1 : (2 * half) - 1};
}

/// Reads the operands of one form from a line.
class Matcher {
 public:
  Matcher(const Form& form, const Resolver& resolve, Mismatch& mismatch)
      : isa_(*form.isa), resolve_(resolve), mismatch_(mismatch) {
    instruction.form = &form;
    instruction.arguments.resize(form.operands.size());
    texts.resize(form.operands.size());
  }

  bool match(const Syntax& syntax, std::string_view text) {
    text_ = trim(text);
    for (const Piece& piece : syntax) {
      if (piece.operand < 0 ? !plain(piece.text) : !operand(static_cast<size_t>(piece.operand))) return false;
    }
    return text_.empty() || reject(0, "unexpected '{}'", text_);
  }

  Instruction instruction;
  std::vector<std::string_view> texts;  ///< Each operand as it was written.

 private:
  template <typename... Args>
  bool reject(int importance, fmt::format_string<Args...> format, Args&&... args) {
    if (text_.size() <= mismatch_.unread)
      mismatch_.note(text_, importance, fmt::format(format, std::forward<Args>(args)...));
    return false;
  }

  bool plain(std::string_view expected) {
    for (expected = trim(expected); !expected.empty(); expected = trim(expected)) {
      const std::string_view word = is_word(expected[0]) ? leading(expected, is_word) : expected.substr(0, 1);
      if (lower(text_.substr(0, word.size())) != lower(word)) return reject(1, "expected '{}'", expected);
      text_ = trim(text_.substr(word.size()));
      expected.remove_prefix(word.size());
    }
    return true;
  }

  bool operand(size_t index) {
    const Operand& wanted = instruction.form->operands[index];
    const std::string_view start = text_;
    Argument argument;
    if (!(wanted.is_register() ? read_register(wanted, argument) : read_number(wanted, argument))) return false;
    // The source of an idiom may name one operand twice.
    if (!texts[index].empty() && instruction.arguments[index] != argument) return false;
    instruction.arguments[index] = std::move(argument);
    text_ = trim(text_);
    texts[index] = trim(start.substr(0, start.size() - text_.size()));
    return true;
  }

  bool read_register(const Operand& wanted, Argument& argument) {
    const std::string& prefix = isa_.dialect.register_prefix;
    const std::string_view name = text_.starts_with(prefix) ? leading(text_.substr(prefix.size()), is_word) : "";
    if (name.empty() || (prefix.empty() && is_digit(name[0]))) return reject(1, "expected a register");
    const std::optional<Reg> reg = isa_.find_register(name);
    text_.remove_prefix(prefix.size() + name.size());
    if (!reg) {
      return text_.size() <= mismatch_.unread && reject(4, "{}", unknown_name("register", name, isa_.register_names()));
    }
    argument.value = *reg;
    return wanted.registers->members[*reg] || reject(3, "register '{}' cannot stand here", name);
  }

  bool read_number(const Operand& wanted, Argument& argument) {
    const std::string_view start = text_;
    const std::optional<Number> number = read_expression(isa_, text_, resolve_, wanted.kind == Kind::Label);
    if (!number) return reject(1, "expected {}", wanted.kind == Kind::Label ? "a label" : "a number");
    const std::string written(trim(start.substr(0, start.size() - text_.size())));
    const Term& value = number->value;
    if (number->is_relocated && value.width() != wanted.width) return reject(2, "'{}' does not fit here", written);
    if (!value.is_const()) {
      if (!number->is_relocated && wanted.kind != Kind::Label) return reject(2, "'{}' is not a constant", written);
      argument.symbolic = std::make_shared<Symbolic>(Symbolic{.value = value, .text = written});
      return true;
    }
    argument.value = value.value() & term::ones(wanted.width);
    const auto [low, high] = range_of(wanted);
    const auto within = [&](int64_t candidate) { return candidate >= low && candidate <= high; };
    // A whole word, such as 0xffffffff, may stand for a negative number.
    const bool is_word_wide = value.value() <= term::ones(isa_.word);
    return number->is_relocated || within(static_cast<int64_t>(value.value())) ||
           (is_word_wide && within(term::as_signed(value.value(), isa_.word))) ||
           reject(kOutOfRange, "{} is out of range: {} to {}", written, low, high);
  }

  const Isa& isa_;
  const Resolver& resolve_;
  Mismatch& mismatch_;
  std::string_view text_;
};

/// The lines that a matched alias stands for, unless it computes with a symbol.
std::optional<std::vector<std::string>> expansion_of(const Matcher& matched) {
  const Form& alias = *matched.instruction.form;
  if (!instantiate(matched.instruction, alias.meaning().condition).is_const(1)) return std::nullopt;
  std::vector<std::string> lines;
  for (const auto& outputs : alias.entry->expansion) {
    std::string& line = lines.emplace_back();
    for (const spec::Output& output : outputs) {
      if (!output.value) {
        line += output.text;
      } else if (const std::optional<Syntax> pieces = spelling_of(alias, *output.value)) {
        for (const Piece& piece : *pieces) line += piece.operand < 0 ? piece.text : matched.texts[piece.operand];
      } else {
        const Term value = instantiate(matched.instruction, alias.meaning().outputs.at(&output));
        if (!value.is_const()) return std::nullopt;
        line += std::to_string(static_cast<int64_t>(value.value()));
      }
    }
  }
  return lines;
}

class Parser {
 public:
  Parser(const Isa& isa, const Resolver& resolve) : isa_(isa), resolve_(resolve) {}

  Parsed line(std::string_view text) {
    text = trim(text);
    const std::string mnemonic = lower(leading(text, is_symbol_character));
    const std::span<const Form* const> forms = isa_.forms_of(mnemonic);
    if (forms.empty()) {
      const std::string_view word = leading(text, [](char c) { return !is_space(c); });
      return {.instructions = {}, .problem = unknown_name("instruction", word, isa_.mnemonics())};
    }
    Mismatch mismatch;
    for (const Form* form : forms) {
      // An alias never stands for itself, which ends every chain of them.
      if (contains(expanding_, form)) continue;
      Matcher matcher(*form, resolve_, mismatch);
      if (!matcher.match(form->syntax, text.substr(mnemonic.size()))) continue;
      if (solve_fields(matcher.instruction)) {
        std::vector<Instruction> found = form->is_alias() ? expand_alias(matcher) : std::vector{matcher.instruction};
        if (!found.empty()) return {.instructions = std::move(found), .problem = ""};
      }
      mismatch.note("", 0, "these operands cannot be encoded");
    }
    return {
        .instructions = {},
        .problem = fmt::format("in '{}': {:.200}", fmt::join(split(text.substr(0, 80), " \t"), " "), mismatch.message)};
  }

 private:
  std::vector<Instruction> expand_alias(const Matcher& matched) {
    constexpr size_t kMaxDepth = 6;
    if (expanding_.size() == kMaxDepth) return {};
    std::vector<Instruction> instructions;
    expanding_.push_back(matched.instruction.form);
    for (const std::string& text : expansion_of(matched).value_or(std::vector<std::string>())) {
      const Parsed part = line(text);
      if (part.instructions.empty()) {
        instructions.clear();
        break;
      }
      instructions.insert(instructions.end(), part.instructions.begin(), part.instructions.end());
    }
    expanding_.pop_back();
    return instructions;
  }

  const Isa& isa_;
  const Resolver& resolve_;
  std::vector<const Form*> expanding_;
};

std::string print_argument(const Isa& isa, const Operand& operand, const Argument& argument) {
  constexpr Bits kLargestDecimal = 255;
  if (argument.symbolic) return argument.symbolic->text;
  if (operand.is_register()) return print_register(isa, static_cast<Reg>(argument.value));
  if (operand.kind == Kind::Signed || operand.kind == Kind::Either) {
    return std::to_string(term::as_signed(argument.value, operand.width));
  }
  return argument.value > kLargestDecimal ? fmt::format("{:#x}", argument.value) : std::to_string(argument.value);
}

Resolver plain_symbols(const Isa& isa) {
  return [word = isa.word](std::string_view name) { return symbol(std::string(name), word); };
}

}  // namespace

Parsed parse(const Isa& isa, std::string_view text, const Resolver& resolve) { return Parser(isa, resolve).line(text); }

Parsed parse(const Isa& isa, std::string_view text) { return parse(isa, text, plain_symbols(isa)); }

Instruction parse_one(const Isa& isa, std::string_view text, const Location& where) {
  Parsed parsed = parse(isa, text);
  if (parsed.instructions.empty()) fail_at(where, "{}", parsed.problem);
  if (parsed.instructions.size() > 1) fail_at(where, "'{}' is more than one instruction", text);
  return std::move(parsed.instructions[0]);
}

std::string print_register(const Isa& isa, Reg reg) { return isa.dialect.register_prefix + isa.registers[reg].name; }

std::string print_exact(const Instruction& instruction) {
  const Form& form = *instruction.form;
  std::string text = form.syntax.empty() ? form.mnemonic : form.mnemonic + ' ';
  for (const auto& [plain, operand] : form.syntax) {
    text += operand < 0 ? plain : print_argument(*form.isa, form.operands[operand], instruction.arguments[operand]);
  }
  return text;
}

std::string print(const Instruction& instruction) {
  const Isa& isa = *instruction.form->isa;
  const std::string& mnemonic = instruction.form->mnemonic;
  std::string exact = print_exact(instruction);
  const Resolver resolve = plain_symbols(isa);
  for (const Form* idiom : isa.idioms_for(mnemonic)) {
    Mismatch ignored{.unread = 0, .weight = 0, .message = ""};
    Matcher matcher(*idiom, resolve, ignored);
    if (!matcher.match(idiom_source(*idiom).second, std::string_view(exact).substr(mnemonic.size()))) continue;
    // An earlier spelling might claim the idiom's text and mean something else by it.
    std::string text = print_exact(matcher.instruction);
    const Parsed again = parse(isa, text, resolve);
    if (again.instructions.size() == 1 && print_exact(again.instructions[0]) == exact) return text;
  }
  return exact;
}

}  // namespace whittle::isa
