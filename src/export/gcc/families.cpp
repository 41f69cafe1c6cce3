#include "export/gcc/families.hpp"

#include <fmt/ranges.h>

#include <set>

#include "export/gcc/preparation.hpp"
#include "export/wrap.hpp"
#include "rules/notation.hpp"
#include "support/text.hpp"

namespace whittle::exporter::gcc {
namespace {

using Codes = std::vector<std::string>;

Codes column_of(const std::vector<Codes>& members, size_t column) {
  Codes codes;
  codes.reserve(members.size());
  for (const Codes& member : members) codes.push_back(member[column]);
  return codes;
}

/// Whether each place has one code, or `keys`, or only comparisons. Else the members would have little in common.
bool are_others_alike(const std::vector<Codes>& members, const Codes& keys) {
  const auto is_comparison = [](const std::string& code) { return reversed(Rtl{.code = code}).has_value(); };
  for (size_t column = 0; column < members[0].size(); ++column) {
    const Codes codes = column_of(members, column);
    if (codes != keys && std::ranges::count(codes, codes[0]) != std::ssize(codes) &&
        !std::ranges::all_of(codes, is_comparison))
      return false;
  }
  return true;
}

/// A place in the match at which each member has another code. The iterator goes there.
std::optional<size_t> iterated_column(const std::vector<Codes>& members, size_t matched_codes) {
  for (size_t column = 0; column < matched_codes; ++column) {
    const Codes codes = column_of(members, column);
    if (std::set(codes.begin(), codes.end()).size() == members.size() && are_others_alike(members, codes))
      return column;
  }
  return std::nullopt;
}

bool is_alike(const Peephole& a, const Peephole& b) {
  const auto as_set = [](const std::vector<std::string>& tests) { return std::set(tests.begin(), tests.end()); };
  return a.match == b.match && as_set(a.tests) == as_set(b.tests) && a.replace == b.replace &&
         a.statements == b.statements;
}

std::string heading_of(const std::vector<const Plan*>& plans, bool has_intervening_insn) {
  const rules::Rule& rule = *plans[0]->rule;
  std::vector<std::string> names;
  int hits = 0;
  for (const Plan* plan : plans) {
    names.push_back(plan->rule->name);
    hits += plan->rule->evidence.hits;
  }
  if (has_intervening_insn)
    return wrapped_comment(";;", fmt::format("{}, with an independent insn between", fmt::join(names, ", ")));
  std::string text = wrapped_comment(
      ";;", fmt::format("{}{}", fmt::join(names, ", "), hits > 1 ? fmt::format(" ({} hits)", hits) : ""));
  const std::string match = fmt::format("  {}", fmt::join(rules::print(rule.match), "; "));
  const std::string replace =
      "  =>  " + (rule.replace.empty() ? "nothing" : fmt::to_string(fmt::join(rules::print(rule.replace), "; ")));
  const bool fits = match.size() + replace.size() + 3 <= kLongestLine;
  text += fits ? wrapped_comment(";;", match + replace) : wrapped_comment(";;", match) + wrapped_comment(";;", replace);
  return text;
}

}  // namespace

const Plan& Families::add(const Plan& plan, const Peephole& peephole) {
  const auto takes_it = [&](const Family& family) {
    std::vector<Codes> members = family.members;
    members.push_back(peephole.codes);
    return is_alike(family.peephole, peephole) &&
           (contains(family.members, peephole.codes) || iterated_column(members, peephole.matched_codes));
  };
  const auto found = std::ranges::find_if(families_, takes_it);
  Family& family = found == families_.end() ? families_.emplace_back(Family{.peephole = peephole}) : *found;
  if (!contains(family.members, peephole.codes)) family.members.push_back(peephole.codes);
  if (!contains(family.plans, &plan)) family.plans.push_back(&plan);
  return *family.plans[0];
}

/// What is written for each code: itself, the iterator, or an attribute of that.
Codes Families::codes_of(const Family& family, std::vector<std::string>& definitions) {
  std::vector<Codes> members = family.members;
  if (members.size() == 1) return members[0];
  const size_t iterated = iterated_column(members, family.peephole.matched_codes).value_or(0);
  std::ranges::sort(members, {}, [&](const Codes& member) { return member[iterated]; });
  const Codes keys = column_of(members, iterated);
  const auto define = [&](std::string definition) {
    if (!contains(definitions, definition)) definitions.push_back(std::move(definition));
  };
  const std::string iterator = fmt::format("whittle_{}", fmt::join(keys, "_"));
  define(fmt::format("(define_code_iterator {} [{}])", iterator, fmt::join(keys, " ")));
  Codes written;
  for (size_t column = 0; column < members[0].size(); ++column) {
    const Codes codes = column_of(members, column);
    if (codes == keys || std::ranges::count(codes, codes[0]) == std::ssize(codes)) {
      written.push_back(codes == keys ? iterator : codes[0]);
      continue;
    }
    const std::string attribute = fmt::format("{}_to_{}", iterator, fmt::join(codes, "_"));
    std::vector<std::string> pairs;
    pairs.reserve(keys.size());
    for (size_t i = 0; i < keys.size(); ++i) pairs.push_back(fmt::format("({} \"{}\")", keys[i], codes[i]));
    define(fmt::format("(define_code_attr {} [{}])", attribute, fmt::join(pairs, " ")));
    written.push_back('<' + attribute + '>');
  }
  return written;
}

std::string Families::iterators() const {
  std::vector<std::string> definitions;
  for (const Family& family : families_) codes_of(family, definitions);
  return definitions.empty() ? "" : wrapped_code(fmt::format("\n{}\n", fmt::join(definitions, "\n")));
}

std::string Families::patterns() const {
  std::string text;
  for (const Family& family : families_) {
    Peephole peephole = family.peephole;
    peephole.statements.push_back(dump_statement(*family.plans[0]));
    if (peephole.replace.empty()) {
      peephole.replace = {"(const_int 0)"};
      peephole.statements.emplace_back("emit_note (NOTE_INSN_DELETED);\n  DONE;");
    }
    std::string pattern = fmt::format("(define_peephole2\n  [{}]\n  \"{}\"\n  [{}]\n{{\n  {}\n}})\n",
                                      fmt::join(peephole.match, "\n   "), joined_tests(peephole.tests, "   "),
                                      fmt::join(peephole.replace, "\n   "), fmt::join(peephole.statements, "\n  "));
    std::vector<std::string> definitions;
    for (const std::string& code : codes_of(family, definitions))
      pattern.replace(pattern.find(Peephole::kCodeMark), 1, code);
    text += '\n' + heading_of(family.plans, peephole.has_intervening_insn) + wrapped_code(pattern);
  }
  return text;
}

}  // namespace whittle::exporter::gcc
