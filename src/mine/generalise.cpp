#include "mine/generalise.hpp"

#include "rules/notation.hpp"
#include "store/digest.hpp"
#include "support/text.hpp"

namespace whittle::mine {
namespace {

/// Drops the redundant conditions, and returns whether each remaining one is known to be necessary.
bool keep_needed_conditions(rules::Rule& rule, const RuleChecker& rule_checker) {
  for (size_t i = rule.conditions.size(); i-- > 0;) {
    rules::Rule wider = rule;
    wider.conditions.erase(wider.conditions.begin() + static_cast<ptrdiff_t>(i));
    rules::Rule only_new = wider;
    only_new.conditions.push_back({.text = "", .holds = ~rule.conditions[i].holds});
    const verify::Verdict verdict = rule_checker.check(only_new).verdict;
    if (verdict == verify::Verdict::Unknown) return false;
    if (verdict == verify::Verdict::Proved) rule = std::move(wider);
  }
  return true;
}

/// A name that depends only on the rule, and not on what else is mined.
std::string name_for(const rules::Rule& rule) {
  constexpr size_t kDigits = 5;
  std::string name;
  for (const std::string& line : rules::print(rule.match)) name += line.substr(0, line.find(' ')) + '-';
  std::ranges::replace_if(name, [](char c) { return !is_word(c) && c != '-'; }, '_');
  store::Digest digest;
  digest.add_all(rules::print(rule.match)).add_all(rules::print(rule.replace));
  for (const rules::Condition& condition : rule.conditions) digest.add(condition.text);
  return name + digest.hex().substr(0, kDigits);
}

}  // namespace

std::optional<rules::Rule> generalise(const Rewrite& rewrite, const RuleChecker& rule_checker) try {
  std::optional<Draft> draft = Draft::of(rewrite);
  if (!draft || !generalise_constants(*draft, rule_checker)) return std::nullopt;
  generalise_registers(*draft, rule_checker);
  draft->reletter();
  rules::Rule rule = draft->rule();
  if (!keep_needed_conditions(rule, rule_checker) || !rule_checker.proves(rule)) return std::nullopt;
  rule.name = name_for(rule);
  rule.seal = rules::seal_of(rule);
  return rule;
} catch (const InputError&) {
  // The rule notation cannot express it.
  return std::nullopt;
}

}  // namespace whittle::mine
