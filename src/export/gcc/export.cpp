#include "export/export.hpp"

#include "export/gcc/dejagnu.hpp"
#include "export/gcc/families.hpp"
#include "export/patch.hpp"
#include "export/short_list.hpp"
#include "export/wrap.hpp"
#include "support/text.hpp"

namespace whittle::exporter {
namespace gcc {
namespace {

constexpr const char* kDescription = "whittle.md";
constexpr std::string_view kTests = "tests/";

class GccExporter {
 public:
  GccExporter(const rules::RuleSet& rule_set, const ExportOptions& options)
      : rule_set_(rule_set),
        target_(*rule_set.target),
        options_(options),
        port_(read_port(*target_.isa, options.port)),
        predicates_(*target_.isa, port_) {
    for (const rules::Rule& rule : rule_set.rules) result_.entries.push_back({.rule = rule.name});
  }

  Export run() {
    make_plans(chosen_rules());
    const TestWriter tests(target_, port_, plans_, options_.compiler);
    std::string combined;
    for (const Plan& plan : plans_) combined += add(plan, tests);
    for (const Plan& plan : plans_) add_apart(plan);
    const std::string patterns = families_.patterns() + combined;
    const std::string include = fmt::format("(include \"{}\")", kDescription);
    result_.files[kDescription] =
        wrapped_comment(";;", fmt::format("Peephole rules for {}, found and proved by whittle.", target_.name)) +
        wrapped_comment(";;",
                        fmt::format("This goes beside {}, which needs the line {}.", port_.description, include)) +
        predicates_.definitions_for(patterns) + families_.iterators() + patterns;

    const std::filesystem::path folder = std::filesystem::path(port_.description).parent_path();
    result_.files[std::string(kTests) + "whittle.exp"] = dejagnu_driver(folder.filename());
    std::map<std::string, std::string> in_tree;
    for (const auto& [name, text] : result_.files)
      in_tree[name.starts_with(kTests) ? "gcc/testsuite/gcc.target/whittle/" + name.substr(kTests.size())
                                       : (folder / name).string()] = text;
    result_.files[kPatchName] =
        patch_of(in_tree, {.file = port_.description, .between = port_.include_between, .line = include});
    return std::move(result_);
  }

 private:
  Export::Entry& entry_of(const rules::Rule& rule) {
    return result_.entries[static_cast<size_t>(&rule - rule_set_.rules.data())];
  }

  /// Gives nothing, and notes why, if the rule has no form.
  std::optional<Plan> plan_of(const rules::Rule& rule) try {
    Plan plan = plan_for(rule, target_, port_, plans_);
    Predicates unused(*target_.isa, port_);
    peepholes_for(plan, port_, false, unused);
    return plan;
  } catch (const Unsupported& reason) {
    entry_of(rule).note = reason.what();
    return std::nullopt;
  }

  std::vector<const rules::Rule*> chosen_rules() {
    std::vector<const rules::Rule*> able;
    for (const rules::Rule& rule : rule_set_.rules) {
      if (options_.keeps_all || plan_of(rule)) able.push_back(&rule);
    }
    if (options_.keeps_all) return able;
    const std::vector<std::string> reasons = short_list(able);
    for (size_t i = 0; i < able.size(); ++i) entry_of(*able[i]).note = reasons[i];
    std::erase_if(able, [&](const rules::Rule* rule) { return !entry_of(*rule).note.empty(); });
    return able;
  }

  /// Longer matches come first, so that a rule for part of a match does not pre-empt it.
  void make_plans(std::vector<const rules::Rule*> rules) {
    std::ranges::stable_sort(rules, std::greater(), [](const rules::Rule* rule) { return rule->match.size(); });
    for (const rules::Rule* rule : rules) {
      if (std::optional<Plan> plan = plan_of(*rule)) plans_.push_back(*std::move(plan));
    }
  }

  /// Adds a rule's peepholes and its tests, and gives its pattern for the combiner, if it has one.
  std::string add(const Plan& plan, const TestWriter& tests) {
    const Plan* first = nullptr;
    for (const Peephole& peephole : peepholes_for(plan, port_, false, predicates_)) {
      const Plan& named = families_.add(plan, peephole);
      if (first == nullptr) first = &named;
    }
    const std::string combined = combined_form(plan, port_);
    const std::string in_c = tests.c_test(plan, combined.empty());
    const bool wants_rtl = options_.keeps_all || !tests.has_compiler();
    const std::string in_rtl = wants_rtl ? tests.rtl_test(plan, dump_line(*first)) : "";
    if (!in_c.empty()) result_.files[fmt::format("{}c-{}.c", kTests, plan.name)] = in_c;
    if (!in_rtl.empty()) result_.files[fmt::format("{}rtl-{}.c", kTests, plan.name)] = in_rtl;

    std::string note = combined.empty() ? "define_peephole2" : "define_insn_and_split and define_peephole2";
    if (first != &plan) note += fmt::format(", as one with {}", first->rule->name);
    if (plan.costs_cycles) note += ", only for size";
    if (!tests.has_compiler()) {
      note += "; tested from RTL and not on its code, for want of a stock compiler";
    } else if (in_c.empty()) {
      note += in_rtl.empty() ? "; no test, since no plain C reproduces it"
                             : "; tested from RTL, since no plain C reproduces it";
    } else {
      note += "; reproduced in C";
    }
    entry_of(*plan.rule) = {.rule = plan.rule->name, .is_exported = true, .note = note};
    return combined.empty()
               ? ""
               : '\n' + wrapped_comment(";;", plan.rule->name + ", for the combiner") + wrapped_code(combined);
  }

  /// The commonest rules of two lines get another pattern, with an independent insn between those.
  void add_apart(const Plan& plan) try {
    constexpr int kLeastPercentOfHits = 2;
    int hits = 0;
    for (const rules::Rule& rule : rule_set_.rules) hits += rule.evidence.hits;
    if (plan.match.size() != 2 || 100 * plan.rule->evidence.hits < kLeastPercentOfHits * hits) return;
    for (const Peephole& peephole : peepholes_for(plan, port_, true, predicates_)) families_.add(plan, peephole);
  } catch (const Unsupported&) {
    // The rule then applies only to adjacent insns.
    return;
  }

  const rules::RuleSet& rule_set_;
  const isa::Target& target_;
  const ExportOptions& options_;
  Port port_;
  Predicates predicates_;
  Families families_;
  std::vector<Plan> plans_;
  Export result_;
};

}  // namespace
}  // namespace gcc

Export export_to_gcc(const rules::RuleSet& rule_set, const ExportOptions& options) {
  return gcc::GccExporter(rule_set, options).run();
}

}  // namespace whittle::exporter
