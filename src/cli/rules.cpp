// whittle rules list, check and export

#include "cli/rules.hpp"

#include <ostream>

#include "cli/job.hpp"
#include "export/export.hpp"
#include "isa/catalog.hpp"
#include "report/table.hpp"
#include "rules/binding.hpp"
#include "rules/check.hpp"
#include "rules/file.hpp"
#include "rules/notation.hpp"
#include "support/budgets.hpp"
#include "support/output_folder.hpp"

namespace whittle::cli {
namespace {

/// The file that a command names, with its target.
class RuleFile {
 public:
  explicit RuleFile(const Arguments& arguments)
      : target(isa::Catalog(arguments.specs).target(target_name(arguments))),
        rule_set(arguments.inputs.empty() ? rules::read_installed(target)
                                          : rules::read_rule_set(arguments.inputs[0], target)) {}
  RuleFile(const RuleFile&) = delete;
  RuleFile& operator=(const RuleFile&) = delete;

  const isa::Target target;
  const rules::RuleSet rule_set;

 private:
  static std::string target_name(const Arguments& arguments) {
    if (arguments.target.empty() && arguments.inputs.empty())
      fail("give a rule file, or with -t a target whose rules are installed");
    return arguments.target.empty() ? rules::target_of(arguments.inputs[0]) : arguments.target;
  }
};

std::string describe(const rules::Rule& rule) {
  std::string text = rule.name;
  if (const rules::Evidence& seen = rule.evidence; seen.hits > 0) {
    text += fmt::format(": {} hit{}, saving {} bytes, {} cycles and {} instructions", seen.hits,
                        seen.hits == 1 ? "" : "s", seen.bytes, seen.cycles, seen.instructions);
  }
  const std::vector<std::string> match = rules::print(rule.match);
  const std::vector<std::string> replace = rules::print(rule.replace);
  report::Table rows(std::max(match.size(), replace.size()), {"", "", ""});
  for (size_t i = 0; i < match.size(); ++i) rows[i][0] = match[i];
  for (size_t i = 0; i < replace.size(); ++i) rows[i][2] = replace[i];
  rows[0][1] = "=>";
  text += '\n' + report::tabulate(rows, 4);
  for (const rules::Condition& condition : rule.conditions) text += fmt::format("  when {}\n", condition.text);
  return text;
}

exporter::Export export_of(const rules::RuleSet& rule_set, const Arguments& arguments) {
  const exporter::ExportOptions options{
      .port = arguments.rules.port, .compiler = arguments.compiler, .keeps_all = arguments.rules.keeps_all};
  if (arguments.rules.format == "json") return exporter::export_to_json(rule_set);
  return arguments.rules.format == "gcc" ? exporter::export_to_gcc(rule_set, options)
                                         : exporter::export_to_llvm(rule_set, options);
}

}  // namespace

std::vector<rules::RuleSet> rule_sets_to_apply(const Arguments& arguments, const isa::Target& target) {
  const Arguments::Rules& asked = arguments.rules;
  std::vector<rules::RuleSet> rule_sets;
  rule_sets.reserve(asked.files.size() + 1);
  for (const std::string& file : asked.files) rule_sets.push_back(rules::read_rule_set(file, target));
  // In a build, the installed rules stand in for a search that would take too long.
  const bool is_default = asked.are_alone || (arguments.verb == Arguments::Verb::Wrapped && arguments.specs.empty() &&
                                              rules::has_installed_file(target));
  if (asked.uses_installed || (is_default && rule_sets.empty())) rule_sets.push_back(rules::read_installed(target));
  for (const rules::RuleSet& rule_set : rule_sets) rules::require_proofs(rule_set, true);
  return rule_sets;
}

ExitStatus list_rules(const Arguments& arguments, const Console& console) {
  const RuleFile file(arguments);
  for (const rules::Rule& rule : file.rule_set.rules) console.out << describe(rule) << '\n';
  console.out << fmt::format("{} rules for {}\n", file.rule_set.rules.size(), file.target.name);
  return kDone;
}

ExitStatus check_rules(const Arguments& arguments, const Console& console) {
  const verify::Budget budget{
      .work = arguments.effort ? *arguments.effort * budgets::limit::kPerEffort : budgets::limit::kRuleProof,
      .deadline = arguments.seconds ? Deadline::in(*arguments.seconds) : Deadline()};
  const RuleFile file(arguments);
  verify::Prover prover;
  std::map<verify::Verdict, int> counts;
  for (const rules::Rule& rule : file.rule_set.rules) {
    const rules::Judgement judgement = rules::check(rule, file.target.abi, prover, budget);
    ++counts[judgement.verdict];
    if (judgement.verdict != verify::Verdict::Proved) {
      console.out << located(rule.where, fmt::format("rule '{}' is {}\n  {}\n", rule.name, name_of(judgement.verdict),
                                                     fmt::join(judgement.explanation, "\n  ")));
    } else if (!rules::example_of(rule, file.target.abi)) {
      console.errors << "whittle: "
                     << located(rule.where, fmt::format("no code was found that rule '{}' applies to\n", rule.name));
    }
  }
  using enum verify::Verdict;
  console.out << fmt::format("{} proved, {} refuted, {} unknown\n", counts[Proved], counts[Refuted], counts[Unknown]);
  if (counts[Refuted] > 0) return kDiffers;
  return counts[Unknown] > 0 ? kUndecided : kDone;
}

ExitStatus export_rules(const Arguments& arguments, const Console& console) {
  const RuleFile file(arguments);
  OutputFolder folder(arguments.output, arguments.rules.format);
  rules::require_proofs(file.rule_set, false);
  const exporter::Export made = export_of(file.rule_set, arguments);
  for (const auto& [name, contents] : made.files) folder.write(name, contents);
  folder.remove_stale();
  report::Table rows;
  for (const exporter::Export::Entry& entry : made.entries)
    rows.push_back({entry.rule, entry.is_exported ? "exported" : "left out", entry.note});
  console.out << report::tabulate(rows, 0)
              << fmt::format("{} of {} rules are in {}\n",
                             std::ranges::count_if(made.entries, &exporter::Export::Entry::is_exported),
                             made.entries.size(), arguments.output);
  return kDone;
}

}  // namespace whittle::cli
