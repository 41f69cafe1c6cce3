#include "mine/formulas.hpp"

#include <absl/strings/str_replace.h>

#include "support/text.hpp"

namespace whittle::mine {
namespace {

// In these, {0} and {1} are operands and {2} is the width of a word.

constexpr auto kOfOne = std::to_array<std::string_view>({"{0}",
                                                         "-{0}",
                                                         "{0} + 1",
                                                         "{0} - 1",
                                                         "~{0}",
                                                         "{2} - {0}",
                                                         "{2} - 1 - {0}",
                                                         "1 << {0}",
                                                         "(1 << {0}) - 1",
                                                         "-1 << {0}",
                                                         "-1 >> {0}",
                                                         "clz({0})",
                                                         "ctz({0})",
                                                         "clz(~{0})",
                                                         "ctz(~{0})",
                                                         "popcount({0})",
                                                         "popcount(~{0})",
                                                         "{2} - 1 - ctz({0})",
                                                         "{2} - ctz({0})",
                                                         "unsigned({0}) >> ctz({0})",
                                                         "{0} >> ctz({0})",
                                                         "{0} >> 1",
                                                         "{0} >> 2",
                                                         "{0} >> 3",
                                                         "{0} << 1",
                                                         "{0} << 2",
                                                         "{0} << 3",
                                                         "{0} & 255",
                                                         "{0} & 0xffff"});

constexpr auto kOfTwo =
    std::to_array<std::string_view>({"{0} + {1}",      "{0} - {1}",       "{0} & {1}",       "{0} | {1}",
                                     "{0} ^ {1}",      "{0} << {1}",      "{0} >> {1}",      "unsigned({0}) >> {1}",
                                     "{0} * {1}",      "-{0} - {1}",      "{0} + {1} + 1",   "{0} + {1} - 1",
                                     "{0} - {1} + 1",  "{0} - {1} - 1",   "{2} - {0} - {1}", "{0} + {1} - {2}",
                                     "ctz({0}) - {1}", "{0} + clz({1})",  "clz({1}) - {0}",  "{0} + ctz({1})",
                                     "ctz({1}) - {0}", "-1 << {0} >> {1}"});

constexpr auto kBases =
    std::to_array<std::string_view>({"{0}", "-{0}", "ctz({0})", "-ctz({0})", "clz({0})", "-clz({0})"});

constexpr auto kAboutOne = std::to_array<std::string_view>({"{0} >= 0",
                                                            "{0} < 0",
                                                            "{0} != 0",
                                                            "{0} > 0",
                                                            "{0} != -1",
                                                            "{0} < {2}",
                                                            "{0} >= 16",
                                                            "{0} <= 16",
                                                            "{0} >= 24",
                                                            "{0} <= 24",
                                                            "{0} >= 8",
                                                            "{0} <= 8",
                                                            "popcount({0}) == 1",
                                                            "({0} & {0} + 1) == 0",
                                                            "({0} | {0} - 1) == -1",
                                                            "unsigned({0}) <= 255",
                                                            "unsigned({0}) <= 0xffff",
                                                            "({0} & 1) == 1",
                                                            "({0} & 1) == 0",
                                                            "({0} & 3) == 0",
                                                            "({0} & 7) == 0",
                                                            "({0} & 255) == 255",
                                                            "({0} & 255) == 0",
                                                            "({0} & 0xffff) == 0xffff",
                                                            "({0} & 0xffff) == 0",
                                                            "clz({0}) + popcount({0}) == {2}",
                                                            "clz({0}) + popcount({0}) + ctz({0}) == {2}",
                                                            "clz(~{0}) + popcount(~{0}) + ctz(~{0}) == {2}"});

constexpr auto kAboutTwo = std::to_array<std::string_view>({"{0} == {1}",
                                                            "{0} == -{1}",
                                                            "{0} == ~{1}",
                                                            "{0} <= {1}",
                                                            "{0} < {1}",
                                                            "{0} + {1} == {2}",
                                                            "{0} + {1} < {2}",
                                                            "{0} + {1} <= {2}",
                                                            "{0} + {1} >= {2}",
                                                            "({0} & {1}) == 0",
                                                            "({0} & {1}) == {1}",
                                                            "{0} == {1} + 1",
                                                            "ctz({0}) >= {1}",
                                                            "clz({0}) >= {1}",
                                                            "ctz(~{0}) >= {1}",
                                                            "{0} == 1 << {1}",
                                                            "{0} == -1 << {1}",
                                                            "{0} == -1 >> {1}",
                                                            "({0} | ~(-1 >> {1})) == -1",
                                                            "({0} | ~(-1 << {1})) == -1"});

std::string filled(std::string_view pattern, const std::string& a, const std::string& b, unsigned word) {
  const std::string plain = absl::StrReplaceAll(std::string(pattern), {{"({0})", "({3})"}, {"({1})", "({4})"}});
  return fmt::format(fmt::runtime(plain), a, b, word, bare(a), bare(b));
}

void add_formulas(std::vector<std::string>& all, std::span<const std::string_view> of_one,
                  std::span<const std::string_view> of_two, std::span<const std::string> operands, unsigned word) {
  for (const std::string_view pattern : of_one) {
    for (const std::string& a : operands) all.push_back(filled(pattern, a, "", word));
  }
  for (const std::string_view pattern : of_two) {
    for (const std::string& a : operands) {
      for (const std::string& b : operands) {
        if (std::ranges::none_of(a, [&](char c) { return absl::ascii_isalpha(c) && contains(b, c); }))
          all.push_back(filled(pattern, a, b, word));
      }
    }
  }
}

/// Adds the wide constants that the upper part `high` may form with each immediate of a line.
void add_wholes(std::vector<std::string>& all, const std::string& high, bool is_high_known, const rules::Line& line) {
  for (const rules::Argument& low : line.arguments) {
    if (low.kind != rules::Argument::Kind::Number || (is_high_known && low.value.is_const())) continue;
    all.push_back(low.value.is_const() ? fmt::format("({})", offset_formula(high, low.value.value(), low.value.width()))
                                       : fmt::format("({} + {})", high, low.text));
    all.push_back(low.value.is_ones() ? '~' + high : fmt::format("({} ^ {})", high, low.text));
  }
}

}  // namespace

std::vector<std::string> operands_of(const Draft& draft, const rules::Rule& rule) {
  std::vector<std::string> operands = keys_of(draft.numbers);
  for (auto line = rule.match.begin(); line != rule.match.end(); ++line) {
    // An instruction that only puts a number into the high bits of a register.
    const isa::Meaning& meaning = line->form->meaning();
    if (meaning.ports.size() != 1 || !meaning.ports[0].after) continue;
    const int shift = std::countr_one(meaning.ports[0].after.facts().zeros);
    const auto number = std::ranges::find(line->arguments, rules::Argument::Kind::Number, &rules::Argument::kind);
    if (shift == 0 || number == line->arguments.end()) continue;
    const std::string high = fmt::format("({} << {})", number->text, shift);
    if (!number->value.is_const()) operands.push_back(high);
    const Term& made = line->arguments[meaning.ports[0].operand].value;
    for (const rules::Line& later : std::span(line + 1, rule.match.end())) {
      if (std::ranges::find(later.arguments, made, &rules::Argument::value) != later.arguments.end())
        add_wholes(operands, high, number->value.is_const(), later);
    }
  }
  return operands;
}

std::vector<std::string> number_formulas(std::span<const std::string> operands, unsigned word) {
  std::vector<std::string> all;
  add_formulas(all, kOfOne, kOfTwo, operands, word);
  return all;
}

std::vector<std::string> truth_formulas(std::span<const std::string> operands, unsigned word) {
  std::vector<std::string> all;
  add_formulas(all, kAboutOne, kAboutTwo, operands, word);
  return all;
}

std::vector<std::string> base_formulas(std::span<const std::string> operands, unsigned word) {
  std::vector<std::string> all;
  add_formulas(all, kBases, {}, operands, word);
  return all;
}

std::string offset_formula(const std::string& operand, Bits offset, unsigned word) {
  const bool is_negative = term::as_signed(offset & term::ones(word), word) < 0;
  return fmt::format("{} {} {}", operand, is_negative ? '-' : '+', spell_number(is_negative ? -offset : offset, word));
}

std::string bare(const std::string& formula) {
  int depth = 0;
  const auto closes =
      std::ranges::find_if(formula, [&](char c) { return (depth += (c == '(' ? 1 : 0) - (c == ')' ? 1 : 0)) == 0; });
  return formula.starts_with('(') && closes + 1 == formula.end() ? formula.substr(1, formula.size() - 2) : formula;
}

}  // namespace whittle::mine
