#include "export/export.hpp"

#include <absl/strings/str_replace.h>

#include <set>

#include "export/gcc/dejagnu.hpp"
#include "export/gcc/patterns.hpp"
#include "rules/notation.hpp"
#include "support/text.hpp"

namespace whittle::exporter {
namespace gcc {
namespace {

constexpr const char* kAdjacentFile = "whittle.md";
constexpr const char* kApartFile = "whittle-apart.md";

std::string md_comment(std::string text) {
  std::ranges::replace_if(text, [](char c) { return absl::ascii_iscntrl(static_cast<unsigned char>(c)); }, ' ');
  return ";; " + text + '\n';
}

std::string heading_of(const rules::Rule& rule) {
  std::string text = '\n' + md_comment(rule.name);
  text += md_comment(fmt::format("  match    {}", fmt::join(rules::print(rule.match), "; ")));
  text += md_comment(fmt::format("  replace  {}", fmt::join(rules::print(rule.replace), "; ")));
  for (const rules::Condition& condition : rule.conditions) text += md_comment("  when     " + condition.text);
  return text;
}

/// The ways to put one or two insns between the lines of a match. More would add many patterns and few rewrites.
std::vector<Gaps> gaps_for(size_t lines) {
  std::vector<Gaps> all;
  for (size_t first = 1; first < lines; ++first) {
    Gaps one(lines);
    one[first] = 1;
    all.push_back(one);
    if (lines > 2) continue;
    one[first] = 2;
    all.push_back(one);
  }
  return all;
}

/// The patterns of a file. GCC takes the first that applies.
class Description {
 public:
  /// Skips a pattern that is already there, as happens when it is another rule's with the branch reversed.
  void add(const Plan& plan, const std::string& heading, std::span<const std::string> patterns) {
    std::string added;
    for (const std::string& pattern : patterns) {
      if (seen_.insert(absl::StrReplaceAll(pattern, {{dump_line(plan), ""}})).second)
        added += (added.empty() ? "" : "\n") + pattern;
    }
    if (!added.empty()) text += heading + added;
  }

  std::string text;

 private:
  std::set<std::string> seen_;
};

class GccExporter {
 public:
  GccExporter(const rules::RuleSet& rule_set, const ExportOptions& options)
      : book_(rule_set), options_(options), port_(read_port(*rule_set.target->isa, options.port)) {
    for (const rules::Rule& rule : rule_set.rules) result_.entries.push_back({.rule = rule.name});
  }

  Export run() {
    make_plans();
    const TestWriter tests(*book_.target, port_, plans_, options_.compiler);
    Description adjacent;
    Description apart;
    // The usual spellings of each length come before the others, which may be the usual ones of another rule.
    for (size_t first = 0, end = 0; first < plans_.size(); first = end) {
      for (; end < plans_.size() && plans_[end].match.size() == plans_[first].match.size(); ++end)
        add_usual(end, adjacent, tests);
      for (size_t i = first; i < end; ++i) {
        adjacent.add(plans_[i], '\n' + md_comment(plans_[i].rule->name + ", in other spellings"), peepholes_[i]);
        add_apart(plans_[i], apart);
      }
    }
    const std::string about =
        md_comment(fmt::format("Peephole rules for {}, proved and written by whittle.", book_.target->name));
    result_.files[kAdjacentFile] = about +
                                   md_comment(fmt::format("Put this beside {}, and end that with (include \"{}\").",
                                                          port_.description, kAdjacentFile)) +
                                   adjacent.text + fmt::format("\n(include \"{}\")\n", kApartFile);
    result_.files[kApartFile] =
        about +
        md_comment(fmt::format("These are the rules of {} with other insns between the matched ones.", kAdjacentFile)) +
        apart.text;
    result_.files["tests/whittle.exp"] = dejagnu_driver();
    return std::move(result_);
  }

 private:
  Export::Entry& entry_of(const rules::Rule& rule) {
    return result_.entries[static_cast<size_t>(&rule - book_.rules.data())];
  }

  /// Longer matches come first, so that a rule for part of a match does not pre-empt it.
  void make_plans() {
    std::vector<const rules::Rule*> order;
    order.reserve(book_.rules.size());
    for (const rules::Rule& rule : book_.rules) order.push_back(&rule);
    std::ranges::stable_sort(order, std::greater(), [](const rules::Rule* rule) { return rule->match.size(); });
    for (const rules::Rule* rule : order) {
      try {
        Plan plan = plan_for(*rule, *book_.target, port_, plans_);
        peepholes_.push_back(peepholes_for(plan, port_, Gaps(rule->match.size())));
        plans_.push_back(std::move(plan));
      } catch (const Unsupported& reason) {
        entry_of(*rule).note = reason.what();
      }
    }
  }

  void add_usual(size_t index, Description& adjacent, const TestWriter& tests) {
    const Plan& plan = plans_[index];
    std::vector<std::string> patterns{peepholes_[index][0]};
    const std::string combined = combined_form(plan, port_);
    if (!combined.empty()) patterns.push_back(combined);
    adjacent.add(plan, heading_of(*plan.rule), patterns);

    const std::string in_c = tests.c_test(plan, combined.empty());
    const std::string in_rtl = tests.rtl_test(plan);
    if (!in_c.empty()) result_.files[fmt::format("tests/c-{}.c", plan.name)] = in_c;
    if (!in_rtl.empty()) result_.files[fmt::format("tests/rtl-{}.c", plan.name)] = in_rtl;
    std::string note = combined.empty() ? "define_peephole2" : "define_insn_and_split and define_peephole2";
    if (plan.costs_cycles) note += ", only for size";
    if (!tests.has_compiler()) {
      note += "; tested from RTL and not on its code, for want of a stock compiler";
    } else if (in_c.empty()) {
      note += in_rtl.empty() ? "; no test, since the stock compiler does not keep its code"
                             : "; tested from RTL, since no plain C reproduces it";
    } else {
      note += "; reproduced in C";
    }
    entry_of(*plan.rule) = {.rule = plan.rule->name, .is_exported = true, .note = note};
  }

  void add_apart(const Plan& plan, Description& apart) const try {
    for (const Gaps& gaps : gaps_for(plan.match.size()))
      apart.add(plan, '\n' + md_comment(plan.rule->name), peepholes_for(plan, port_, gaps));
  } catch (const Unsupported&) {
    // The rule then applies only to adjacent insns.
    return;
  }

  const rules::RuleSet& book_;
  const ExportOptions& options_;
  Port port_;
  std::vector<Plan> plans_;
  std::vector<std::vector<std::string>> peepholes_;  ///< Those of each plan.
  Export result_;
};

}  // namespace
}  // namespace gcc

Export export_to_gcc(const rules::RuleSet& rule_set, const ExportOptions& options) {
  return gcc::GccExporter(rule_set, options).run();
}

}  // namespace whittle::exporter
