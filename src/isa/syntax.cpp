#include "isa/syntax.hpp"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <cmath>

#include "isa/encoding.hpp"
#include "isa/expand.hpp"
#include "support/text.hpp"

namespace whittle::isa {
namespace {

using Kind = Operand::Kind;

/// If a number is out of range for several forms, the error names the last, since specs list the short forms first.
constexpr int kOutOfRange = 2;

/// Why a form's syntax did not match. The error comes from the form that matched furthest.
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
  // A number has no more than 64 bits, so any fits in as many.
  if (operand.width == term::kMaxWidth) return {INT64_MIN, INT64_MAX};
  const auto half = static_cast<int64_t>(term::sign_bit(operand.width));
  return {operand.kind == Kind::Unsigned ? 0 : -half, operand.kind == Kind::Signed ? half - 1 : half - 1 + half};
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
      const bool is_last = &piece == &syntax.back();
      if (piece.operand < 0 ? !plain(piece.text, is_last) : !operand(static_cast<size_t>(piece.operand))) return false;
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

  bool plain(std::string_view expected, bool is_last) {
    const bool is_joined = !is_last && is_word(expected.back());
    for (expected = trim(expected); !expected.empty(); expected = trim(expected)) {
      const std::string_view word = is_word(expected[0]) ? leading(expected, is_word) : expected.substr(0, 1);
      // An operand may follow a word without a break.
      const bool is_whole = is_word(expected[0]) && (word != expected || !is_joined);
      const std::string_view found = is_whole ? leading(text_, is_word) : text_.substr(0, word.size());
      const bool is_there =
          absl::EqualsIgnoreCase({found.data(), found.size()}, {word.data(), word.size()}) ||
          (word.size() > 1 && isa_.find_register(word) && isa_.find_register(word) == isa_.find_register(found));
      if (!is_there && word != isa_.dialect.optional) return reject(1, "expected '{}'", expected);
      if (is_there) text_ = trim(text_.substr(found.size()));
      expected.remove_prefix(word.size());
    }
    return true;
  }

  bool operand(size_t index) {
    const Operand& wanted = instruction.form->operands[index];
    const std::string_view start = text_;
    Argument& argument = instruction.arguments[index];
    if (wanted.kind == Kind::List && !read_list(*wanted.registers, argument)) return false;
    if (wanted.is_register() && !read_register(*wanted.registers, argument.value)) return false;
    if (wanted.is_float && !read_float(argument.value)) return false;
    if (wanted.registers == nullptr && !wanted.is_float && !read_number(wanted, argument)) return false;
    text_ = trim(text_);
    texts[index] = trim(start.substr(0, start.size() - text_.size()));
    return true;
  }

  bool accept(char symbol) {
    text_ = trim(text_);
    if (!text_.starts_with(symbol)) return false;
    text_ = trim(text_.substr(1));
    return true;
  }

  bool read_list(const RegisterClass& allowed, Argument& argument) {
    if (!accept('{')) return reject(1, "expected a list of registers");
    do {
      Bits first = 0;
      if (!read_register(allowed, first)) return false;
      Bits last = first;
      if (accept('-') && !read_register(allowed, last)) return false;
      if (last < first) return reject(3, "the range of registers runs backwards");
      for (Bits reg = first; reg <= last; reg += allowed.span) {
        if (!allowed.members[reg]) return reject(3, "register '{}' cannot stand here", isa_.registers[reg].name);
        argument.value |= Bits{1} << allowed.code_of(static_cast<Reg>(reg));
      }
    } while (accept(','));
    return accept('}') || reject(1, "expected '}}'");
  }

  bool read_register(const RegisterClass& allowed, Bits& index) {
    const std::string& prefix = isa_.dialect.register_prefix;
    const std::string_view name = text_.starts_with(prefix) ? leading(text_.substr(prefix.size()), is_word) : "";
    if (name.empty() || (prefix.empty() && is_digit(name[0]))) return reject(1, "expected a register");
    const std::optional<Reg> reg = isa_.find_register(name, allowed);
    text_.remove_prefix(prefix.size() + name.size());
    if (!reg && !isa_.find_registers(name).empty()) return reject(3, "register '{}' cannot stand here", name);
    if (!reg) {
      return text_.size() <= mismatch_.unread && reject(4, "{}", unknown_name("register", name, isa_.register_names()));
    }
    index = *reg;
    return allowed.members[*reg] || reject(3, "register '{}' cannot stand here", name);
  }

  /// A whole number is no float, since tools differ on whether it gives the value or its encoding.
  bool read_float(Bits& bits) {
    const std::string written(trim(text_.substr(0, text_.find(','))));
    double value = 0;
    if (written.find_first_of(".eE") == std::string::npos || !absl::SimpleAtod(written, &value))
      return reject(1, "expected a number with a point");
    text_.remove_prefix(written.size());
    bits = std::bit_cast<uint32_t>(static_cast<float>(value));
    return static_cast<float>(value) == value || reject(kOutOfRange, "{} is not exactly a single", written);
  }

  bool read_number(const Operand& wanted, Argument& argument) {
    const std::string_view start = text_;
    const std::optional<Number> number = read_expression(isa_, text_, resolve_, wanted.kind == Kind::Label);
    if (!number) return reject(1, "expected {}", wanted.kind == Kind::Label ? "a label" : "a number");
    const std::string written(trim(start.substr(0, start.size() - text_.size())));
    if (number->fits_any_width && wanted.kind == Kind::Label) return reject(2, "'{}' does not fit here", written);
    const Term value = number->fits_any_width ? term::resize(number->value, wanted.width) : number->value;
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
  const auto holds = [&](const Term& condition) { return instantiate(matched.instruction, condition).is_const(1); };
  const bool is_short = alias.is(spec::Entry::Kind::Short);
  if (!is_short && !std::ranges::all_of(alias.rules().conditions, holds)) return std::nullopt;
  std::vector<std::string> lines;
  for (const auto& outputs : std::span(alias.entry->expansion).first(is_short ? 1 : alias.entry->expansion.size())) {
    std::string& line = lines.emplace_back();
    for (const spec::Output& output : outputs) {
      if (!output.value) {
        line += output.text;
      } else if (const std::optional<Syntax> pieces = spelling_of(alias, *output.value)) {
        for (const Piece& piece : *pieces) line += piece.operand < 0 ? piece.text : matched.texts[piece.operand];
      } else {
        const Term value = instantiate(matched.instruction, alias.rules().outputs.at(&output));
        if (!value.is_const()) return std::nullopt;
        line += std::to_string(static_cast<int64_t>(value.value()));
      }
    }
  }
  return lines;
}

class Parser {
 public:
  Parser(const Isa& isa, const Resolver& resolve, const LineContext& context)
      : isa_(isa), resolve_(resolve), context_(context) {}

  Parsed statement(std::string_view text) {
    text = trim(text);
    const std::string& suffix = isa_.dialect.long_suffix;
    const std::string mnemonic = lower(leading(text, is_symbol_character));
    if (suffix.empty() || !mnemonic.ends_with(suffix)) return line(text);
    const bool was_long = std::exchange(is_long_, true);
    Parsed parsed = line(mnemonic.substr(0, mnemonic.size() - suffix.size()).append(text.substr(mnemonic.size())));
    is_long_ = was_long;
    for (Instruction& instruction : parsed.instructions) instruction.is_long = true;
    return parsed;
  }

 private:
  Parsed line(std::string_view text) {
    text = trim(text);
    Parsed parsed = as_spelled(text);
    if (parsed.instructions.empty()) respell(text, parsed);
    if (parsed.instructions.empty() && parsed.problem.empty() && respelling_.empty() && expanding_.empty())
      parsed.problem =
          unknown_name("instruction", leading(text, [](char c) { return !is_space(c); }), isa_.mnemonics());
    return parsed;
  }

  void respell(std::string_view written, Parsed& parsed) {
    // Matching a pattern recurses on the text, and patterns that all match would be tried in every order.
    constexpr size_t kLongest = 400;
    constexpr int kMostTried = 1000;
    if (written.size() > kLongest) return;
    const std::string text = fmt::to_string(fmt::join(split(written, " \t"), " "));
    for (const auto& rule : isa_.dialect.respellings) {
      std::smatch match;
      if (!parsed.instructions.empty() || respelled_ == kMostTried) break;
      if (contains(respelling_, &rule) || !std::regex_match(text, match, rule.first)) continue;
      ++respelled_;
      respelling_.push_back(&rule);
      Parsed again = line(match.format(rule.second));
      respelling_.pop_back();
      if (!again.instructions.empty() || parsed.problem.empty()) parsed = std::move(again);
    }
  }

  /// An unknown mnemonic is not yet an error, since one of `Dialect::respellings` may fix it.
  Parsed as_spelled(std::string_view text) {
    const std::string mnemonic = lower(leading(text, is_symbol_character));
    const std::span<const Form* const> forms = isa_.forms_of(mnemonic);
    if (forms.empty()) return {};
    Mismatch mismatch;
    for (const Form* form : forms) {
      if (!may_be_meant(*form)) continue;
      Matcher matcher(*form, resolve_, mismatch);
      if (!matcher.match(form->syntax, text.substr(mnemonic.size()))) continue;
      if (lacks_prefix(*form)) {
        mismatch.note("", 1,
                      context_.condition == 0 ? "its condition needs a prefix before it"
                                              : "its condition is not the one that its prefix gives it");
        continue;
      }
      if (solve_fields(matcher.instruction)) {
        std::vector<Instruction> found = form->is_alias() ? expand_alias(matcher) : std::vector{matcher.instruction};
        if (found.size() == 1 && form->is(spec::Entry::Kind::Short)) found[0].short_form = form;
        if (!found.empty()) return {.instructions = std::move(found), .problem = ""};
      }
      mismatch.note("", 0, "these operands cannot be encoded");
    }
    return {
        .instructions = {},
        .problem = fmt::format("in '{}': {:.200}", fmt::join(split(text.substr(0, 80), " \t"), " "), mismatch.message)};
  }

  bool may_be_meant(const Form& form) const {
    // An alias never stands for itself, which ends every chain of them.
    if (contains(expanding_, &form) || (is_long_ && form.bytes == isa_.granule)) return false;
    return !form.is(spec::Entry::Kind::Legacy) || (context_.is_legacy && expanding_.empty());
  }

  bool lacks_prefix(const Form& form) const {
    return isa_.has_prefixes() && form.bytes > 0 && context_.condition.value_or(form.condition) != form.condition;
  }

  std::vector<Instruction> expand_alias(const Matcher& matched) {
    constexpr size_t kMaxDepth = 6;
    if (expanding_.size() == kMaxDepth) return {};
    std::vector<Instruction> instructions;
    expanding_.push_back(matched.instruction.form);
    for (const std::string& text : expansion_of(matched).value_or(std::vector<std::string>())) {
      const Parsed part = statement(text);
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
  LineContext context_;
  bool is_long_ = false;
  std::vector<const Form*> expanding_;
  std::vector<const std::pair<std::regex, std::string>*> respelling_;
  int respelled_ = 0;
};

std::string print_member(const Isa& isa, const RegisterClass& registers, Reg reg) {
  if (registers.span == 1) return print_register(isa, reg);
  return fmt::format("{}{}{}", isa.dialect.register_prefix, registers.stem, registers.code_of(reg));
}

std::string print_argument(const Isa& isa, const Operand& operand, const Argument& argument) {
  constexpr Bits kLargestDecimal = 255;
  if (argument.symbolic) return argument.symbolic->text;
  if (operand.is_register()) return print_member(isa, *operand.registers, static_cast<Reg>(argument.value));
  if (operand.kind == Kind::List) {
    std::vector<std::string> names;
    for (size_t code = 0; code < operand.width; ++code) {
      const std::optional<Reg> reg = operand.registers->by_code[code];
      if (reg && (argument.value >> code & 1) != 0) names.push_back(print_member(isa, *operand.registers, *reg));
    }
    return fmt::format("{{{}}}", fmt::join(names, ", "));
  }
  if (operand.is_float) {
    const double number = std::bit_cast<float>(static_cast<uint32_t>(argument.value));
    // The flag `#` would give "10.0" or "10.", by the release of fmt.
    return std::trunc(number) == number ? fmt::format("{:.1f}", number) : fmt::to_string(number);
  }
  if (operand.kind == Kind::Signed || operand.kind == Kind::Either) {
    return std::to_string(term::as_signed(argument.value, operand.width));
  }
  return argument.value > kLargestDecimal ? fmt::format("{:#x}", argument.value) : std::to_string(argument.value);
}

Resolver plain_symbols(const Isa& isa) {
  return [word = isa.word](std::string_view name) { return symbol(std::string(name), word); };
}

}  // namespace

Parsed parse(const Isa& isa, std::string_view text, const Resolver& resolve, const LineContext& context) {
  return Parser(isa, resolve, context).statement(text);
}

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
  std::string text = instruction.is_long ? form.mnemonic + form.isa->dialect.long_suffix : form.mnemonic;
  if (!form.syntax.empty()) text += ' ';
  for (const auto& [plain, operand] : form.syntax) {
    text += operand < 0 ? plain : print_argument(*form.isa, form.operands[operand], instruction.arguments[operand]);
  }
  return text;
}

std::string print(const Instruction& instruction) {
  const Isa& isa = *instruction.form->isa;
  // Whether a label is within reach of a short form is for the assembler to say.
  const bool spells = isa.dialect.spells_short_forms && instruction.short_form != nullptr && !instruction.has_symbol();
  for (const Shorthand& shorthand : instruction.form->shorthands()) {
    if (spells ? shorthand.short_form != instruction.short_form : shorthand.short_form->bytes > 0) continue;
    std::optional<Instruction> short_form = abbreviate(shorthand, instruction);
    if (!short_form) continue;
    short_form->is_long = instruction.is_long;
    return print_exact(*short_form);
  }
  return print_exact(instruction);
}

}  // namespace whittle::isa
