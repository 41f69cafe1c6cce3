#include "rules/spelling.hpp"

#include "isa/expand.hpp"
#include "isa/expression.hpp"
#include "isa/syntax.hpp"
#include "rules/encoding.hpp"
#include "support/text.hpp"

namespace whittle::rules {
namespace {

std::optional<isa::Number> read_plain_number(const isa::Isa& isa, std::string_view& text) {
  return isa::read_expression(isa, text, [](std::string_view) { return Term(); }, false);
}

bool is_in_reach(const isa::Operand& operand, Bits number, unsigned word) {
  return written_number(operand, number & term::ones(operand.width), word) == number;
}

/// The length of the operand that `text` starts with, or zero if that is no such operand.
size_t operand_length(const isa::Isa& isa, const isa::Operand& operand, std::string_view text) {
  const auto marked = [&](std::string_view mark) {
    const size_t length = text.starts_with(mark) ? leading(text.substr(mark.size()), is_word).size() : 0;
    return length == 0 ? 0 : mark.size() + length;
  };
  if (operand.kind == isa::Operand::Kind::Label) return marked("@");
  if (operand.kind == isa::Operand::Kind::List) return 0;
  if (operand.is_register()) {
    if (text.starts_with('%')) return marked("%");
    const size_t length = marked(isa.dialect.register_prefix);
    const std::optional<Bits> reg = literal_of(isa, operand, text.substr(0, length));
    return reg && operand.registers->members[*reg] ? length : 0;
  }
  if (text.starts_with('{')) return text.find('}') + 1;
  std::string_view rest = text;
  if (text.starts_with('%') || !read_plain_number(isa, rest)) return 0;
  const std::string_view number = text.substr(0, text.size() - rest.size());
  return is_in_reach(operand, literal_of(isa, operand, number).value_or(0), isa.word) ? number.size() : 0;
}

std::optional<Spelled> read_as(const isa::Form& form, std::string_view text) {
  Spelled line{.form = &form, .operands = std::vector<std::string>(form.operands.size())};
  for (const auto& [plain, operand] : form.syntax) {
    for (const char wanted : plain) {
      text = trim(text);
      if (!text.empty() && absl::ascii_tolower(text[0]) == absl::ascii_tolower(wanted)) {
        text.remove_prefix(1);
      } else if (wanted != ' ' && !contains(form.isa->dialect.optional, wanted)) {
        return std::nullopt;
      }
    }
    if (operand < 0) continue;
    text = trim(text);
    const size_t length = operand_length(*form.isa, form.operands[operand], text);
    if (length == 0) return std::nullopt;
    line.operands[operand] = trim(text.substr(0, length));
    text.remove_prefix(length);
  }
  return trim(text).empty() ? std::optional(std::move(line)) : std::nullopt;
}

std::string joined(const isa::Syntax& syntax, const Spelled& line) {
  std::string text;
  for (const auto& [plain, operand] : syntax) text += operand < 0 ? plain : line.operands[operand];
  return text;
}

std::string exact_text(const Spelled& line) {
  return line.form->syntax.empty() ? line.form->mnemonic : line.form->mnemonic + ' ' + joined(line.form->syntax, line);
}

/// What an alias stands for, or "" if that is not just another spelling.
std::string expansion_of(const Spelled& alias) {
  const isa::spec::Entry& entry = *alias.form->entry;
  if (entry.expansion.size() > 1 && !alias.form->is(isa::spec::Entry::Kind::Short)) return "";
  std::string text;
  for (const isa::spec::Output& output : entry.expansion[0]) {
    const std::optional<isa::Syntax> pieces =
        output.value ? isa::spelling_of(*alias.form, *output.value) : std::nullopt;
    if (output.value && !pieces) return "";
    text += pieces ? joined(*pieces, alias) : output.text;
  }
  return text;
}

std::string mnemonic_of(std::string_view text) { return lower(leading(text, isa::is_symbol_character)); }

std::optional<Spelled> read_line(const isa::Isa& isa, std::string_view text,
                                 std::vector<const isa::Form*> expanding = {}) {
  const std::string mnemonic = mnemonic_of(text);
  for (const isa::Form* form : isa.forms_of(mnemonic)) {
    if (form->is(isa::spec::Entry::Kind::Legacy) || contains(expanding, form)) continue;
    std::optional<Spelled> line = read_as(*form, text.substr(mnemonic.size()));
    if (line && form->is_alias()) {
      expanding.push_back(form);
      line = read_line(isa, expansion_of(*line), expanding);
    }
    if (line) return line;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Bits> literal_of(const isa::Isa& isa, const isa::Operand& operand, std::string_view text) {
  if (operand.is_register()) {
    const std::string& prefix = isa.dialect.register_prefix;
    return text.starts_with(prefix) ? isa.find_register(text.substr(prefix.size())) : std::nullopt;
  }
  const std::optional<isa::Number> number = read_plain_number(isa, text);
  if (!number || !number->value.is_const()) return std::nullopt;
  return number->value.value() & term::ones(isa.word);
}

Spelled read_spelling(const isa::Isa& isa, std::string_view text, const Location& where) {
  text = trim(text);
  if (std::optional<Spelled> line = read_line(isa, text)) return *std::move(line);
  const std::string mnemonic = mnemonic_of(text);
  std::vector<std::string> patterns;
  for (const isa::Form* form : isa.forms_of(mnemonic)) {
    if (patterns.size() < 4) patterns.push_back(form->pattern());
  }
  if (patterns.empty()) fail_at(where, "{}", unknown_name("instruction", mnemonic, isa.mnemonics()));
  fail_at(where, "'{}' is not one instruction with operands that it can take, as in '{}'", text,
          fmt::join(patterns, "' or '"));
}

std::string spell(const Spelled& line) {
  const isa::Isa& isa = *line.form->isa;
  for (const isa::Shorthand& shorthand : line.form->shorthands()) {
    if (shorthand.short_form->bytes > 0) continue;
    Spelled idiom{.form = shorthand.short_form,
                  .operands = std::vector<std::string>(shorthand.short_form->operands.size())};
    for (size_t i = 0; i < line.operands.size(); ++i) {
      if (const int operand = shorthand.sources[i].operand; operand >= 0) idiom.operands[operand] = line.operands[i];
    }
    std::string text = exact_text(idiom);
    if (read_line(isa, text) == line) return text;
  }
  return exact_text(line);
}

}  // namespace whittle::rules
