#include "export/number_tests.hpp"

#include <absl/strings/str_replace.h>

#include "rules/encoding.hpp"
#include "rules/notation.hpp"
#include "support/text.hpp"

namespace whittle::exporter {
namespace {

using term::Term;

constexpr const char* kArgument = "{}";

/// The condition that a line could hold any one number as this operand.
Term fits_as(rules::Line line, size_t operand) {
  line.arguments[operand].value = term::variable("number", line.form->isa->word);
  return rules::encoding_of(line).numbers_fit;
}

void add_conjuncts(const Term& truth, std::vector<Term>& list) {
  if (truth.is(term::Op::And)) {
    for (const Term& part : truth.args()) add_conjuncts(part, list);
  } else if (!truth.is_ones() && !contains(list, truth)) {
    list.push_back(truth);
  }
}

}  // namespace

NumberTests::NumberTests(const isa::Isa& isa, const isa::Settings& table) {
  for (const std::string& key : table.keys()) {
    const rules::Wording::Text text{.text = key, .where = table.where(key)};
    const rules::Line line = rules::parse_rule(isa, {.match = {text}, .replace = {text}}, text.where).match[0];
    const std::optional<size_t> operand = sole_formula(line);
    if (!operand) fail_at(text.where, "the instruction must have one number that is a name, such as {{k}}");
    const std::string call = table.text(key);
    if (call.find(kArgument) == std::string::npos || call.find_first_of("\"\\") != std::string::npos)
      fail_at(text.where, "the test must have {} for the number, and no quote or backslash", kArgument);
    calls_[fits_as(line, *operand)] = call;
  }
}

Term NumberTests::fits(const rules::Line& line) const {
  if (const std::optional<size_t> operand = sole_formula(line)) {
    if (const auto call = calls_.find(fits_as(line, *operand)); call != calls_.end())
      return term::apply(call->second, line.arguments[*operand].value, 1);
  }
  return rules::encoding_of(line).numbers_fit;
}

std::vector<Term> NumberTests::with_calls(std::vector<Term> conjuncts, const rules::Rule& rule) const {
  for (const rules::Lines* side : {&rule.match, &rule.replace}) {
    for (const rules::Line& line : *side) {
      const Term call = fits(line);
      if (!call.is(term::Op::Apply)) continue;
      const std::vector<Term> derived = conjuncts_of(std::array{rules::encoding_of(line).numbers_fit});
      std::erase_if(conjuncts, [&](const Term& conjunct) { return contains(derived, conjunct); });
      add_conjuncts(call, conjuncts);
    }
  }
  return conjuncts;
}

std::string call_text(const Term& call, const std::string& argument) {
  return '(' + absl::StrReplaceAll(call.name(), {{kArgument, argument}}) + ')';
}

std::optional<size_t> sole_formula(const rules::Line& line) {
  const auto is_formula = [](const rules::Argument& argument) {
    return argument.kind == rules::Argument::Kind::Number && !argument.value.is_const();
  };
  if (std::ranges::count_if(line.arguments, is_formula) != 1) return std::nullopt;
  return std::ranges::find_if(line.arguments, is_formula) - line.arguments.begin();
}

std::vector<Term> conjuncts_of(std::span<const Term> truths) {
  std::vector<Term> list;
  for (const Term& truth : truths) add_conjuncts(truth, list);
  return list;
}

}  // namespace whittle::exporter
