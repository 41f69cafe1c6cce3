#include "export/export.hpp"

#include <absl/strings/str_replace.h>

#include "export/instance.hpp"
#include "export/llvm/families.hpp"
#include "export/llvm/trial.hpp"
#include "export/patch.hpp"
#include "export/short_list.hpp"
#include "rules/notation.hpp"
#include "support/text.hpp"

namespace whittle::exporter {
namespace llvm {
namespace {

/// What becomes of one rule.
struct Item {
  const rules::Rule* rule = nullptr;
  std::string name;  ///< Fit for a file, a record and a function.
  std::optional<Pattern> pattern{};
  std::optional<Trial> trial{};
  std::optional<Functions> pair{};
  std::string no_pattern{};  ///< Why it lacks each.
  std::string no_trial{};
  std::string no_pair{};
  std::string why_left_out{};  ///< Of the short list.
};

/// Runs `make`, and returns the reason if the rule is unsupported.
template <typename Make>
std::string attempt(const Make& make) try {
  make();
  return "";
} catch (const Unsupported& reason) {
  return reason.what();
}

/// The index keeps names apart, and also the records that a pattern names after itself.
std::string identifier_for(const rules::Rule& rule, size_t index) {
  constexpr size_t kLongest = 60;
  std::string name = rule.name.substr(0, kLongest);
  std::ranges::replace_if(name, std::not_fn(is_word), '_');
  return fmt::format("r{}_{}", index + 1, name);
}

/// The rule as comments. No line of them can end early, or be taken for one of lit's or FileCheck's.
std::string heading_of(const rules::Rule& rule, std::string_view mark, const std::string& remark) {
  std::vector<std::string> lines{
      rule.name, fmt::format("  {}", fmt::join(rules::print(rule.match), "; ")),
      fmt::format("  => {}",
                  rule.replace.empty() ? "nothing" : fmt::to_string(fmt::join(rules::print(rule.replace), "; ")))};
  for (const rules::Condition& condition : rule.conditions) lines.push_back("  when " + condition.text);
  std::string text;
  for (std::string& line : lines) {
    static const std::regex directive(R"((RUN|CHECK|COM|END|XFAIL|REQUIRES|UNSUPPORTED|ALLOW_RETRIES|DEFINE))");
    std::ranges::replace_if(line, [](char c) { return c < ' ' || c > '~' || c == '\\'; }, '?');
    text += fmt::format("{} {}\n", mark, std::regex_replace(line, directive, "$& "));
  }
  return remark.empty() ? text : fmt::format("{}{} {}\n", text, mark, remark);
}

std::string verdict_of(const Item& item) {
  if (!item.trial) return item.no_trial == item.no_pattern ? "" : "Clang not checked: " + item.no_trial;
  switch (item.trial->verdict) {
    case Trial::Verdict::Gets: return "Clang gets it already";
    case Trial::Verdict::Misses: return "Clang misses it";
    case Trial::Verdict::NotChecked: break;
  }
  return "Clang not checked: " + item.trial->obstacle;
}

Item item_for(const rules::RuleSet& rule_set, size_t index, const std::optional<Port>& port) {
  const rules::Rule& rule = rule_set.rules[index];
  const isa::Target& target = *rule_set.target;
  Item item{.rule = &rule, .name = identifier_for(rule, index)};
  const std::optional<rules::Binding> example = widest_example(rule, target.abi);
  if (!example) {
    item.no_pattern = item.no_trial = item.no_pair = "no example of it was found";
    return item;
  }
  item.no_pair = attempt([&] { item.pair = pair_of(rule, *example); });
  std::optional<Flow> flow;
  item.no_pattern = item.no_trial =
      port ? attempt([&] { flow = flow_of(rule, *example, target.abi); })
           : fmt::format("{} has no port to LLVM; give one with --port", target.isa->spec.name);
  if (!flow || !port) return item;
  item.no_pattern = attempt([&] { item.pattern = pattern_of(*flow, *port, "whittle_" + item.name); });
  item.no_trial = attempt([&] { item.trial = trial_of(*flow, item.name, target); });
  return item;
}

std::string records_of(const std::vector<Item>& items, const Port& port) {
  Families families(port.type);
  for (const Item& item : items) {
    if (!item.pattern || !item.why_left_out.empty()) continue;
    const std::string only = item.pattern->fixed.empty() ? "" : fmt::format("Only for {}. ", item.pattern->fixed);
    families.add(*item.pattern, heading_of(*item.rule, "//", only + verdict_of(item)));
  }
  return fmt::format("// Written by whittle from proved rules. Include it at the end of {}.\n\n{}", port.include,
                     families.records());
}

Export::Entry entry_for(const Item& item, const std::string& no_test) {
  std::vector<std::string> notes{item.no_pattern};
  if (item.pattern) notes[0] = item.pattern->fixed.empty() ? "Pat" : "Pat, only for " + item.pattern->fixed;
  notes.push_back(verdict_of(item));
  if (!no_test.empty()) notes.push_back("no test: " + no_test);
  if (!item.pair && item.no_pair != item.no_pattern) notes.push_back("no IR pair: " + item.no_pair);
  std::erase(notes, "");
  return {
      .rule = item.rule->name, .is_exported = item.pattern.has_value(), .note = fmt::to_string(fmt::join(notes, "; "))};
}

/// Without a port, the IR pairs are all that there is to export.
void leave_out_the_rest(std::vector<Item>& items, bool has_port) {
  std::vector<Item*> able;
  std::vector<const rules::Rule*> rules;
  for (Item& item : items) {
    if (has_port && !item.pattern) {
      item.why_left_out = item.no_pattern;
    } else if (item.trial && item.trial->verdict == Trial::Verdict::Gets) {
      item.why_left_out = "Clang gets it already; --all exports it";
    } else if (item.pattern && !item.pattern->fixed.empty() && item.rule->evidence.hits > 0) {
      item.why_left_out = fmt::format("its pattern holds only for {}; --all exports it", item.pattern->fixed);
    } else {
      able.push_back(&item);
      rules.push_back(item.rule);
    }
  }
  const std::vector<std::string> reasons = short_list(rules);
  for (size_t i = 0; i < able.size(); ++i) able[i]->why_left_out = reasons[i];
}

/// The tests run Clang, so they go into its suite, which names it `%clang`.
std::string patch_for(const Export& made, const Port& port) {
  const std::string back_end = std::filesystem::path(port.include).stem();
  std::map<std::string, std::string> in_tree{
      {fmt::format("llvm/lib/Target/{}/whittle.td", back_end), made.files.at("whittle.td")}};
  for (const auto& [name, text] : made.files) {
    if (!name.starts_with("tests/")) continue;
    in_tree[fmt::format("clang/test/CodeGen/whittle/{}", std::filesystem::path(name).filename().string())] =
        fmt::format("; REQUIRES: {}-registered-target\n{}", lower(back_end),
                    absl::StrReplaceAll(text, {{"; RUN: clang ", "; RUN: %clang "}}));
  }
  return patch_of(in_tree, {.file = fmt::format("llvm/lib/Target/{}/{}", back_end, port.include),
                            .between = port.include_between,
                            .line = "include \"whittle.td\""});
}

Export export_book(const rules::RuleSet& rule_set, const ExportOptions& options) {
  const isa::Target& target = *rule_set.target;
  const std::filesystem::path file = options.port.empty() ? Port::built_in(*target.isa) : options.port;
  std::optional<Port> port;
  if (!options.port.empty() || std::filesystem::exists(file)) port.emplace(file, *target.isa);
  std::vector<Item> items;
  items.reserve(rule_set.rules.size());
  std::vector<Trial*> trials;
  for (size_t i = 0; i < rule_set.rules.size(); ++i) {
    if (std::optional<Trial>& trial = items.emplace_back(item_for(rule_set, i, port)).trial) trials.push_back(&*trial);
  }
  Export result;
  if (port) run_trials(trials, target, *port, options.compiler);
  if (!options.keeps_all) leave_out_the_rest(items, port.has_value());
  if (port) result.files["whittle.td"] = records_of(items, *port);
  for (const Item& item : items) {
    if (!item.why_left_out.empty()) {
      result.entries.push_back({.rule = item.rule->name, .note = item.why_left_out});
      continue;
    }
    if (item.pair) result.files["alive2/" + item.name + ".ll"] = heading_of(*item.rule, ";", "") + item.pair->whole();
    const std::string no_test = attempt([&] {
      if (!item.trial || !port) return;
      const std::string test = test_of(*item.trial, target, *port, options.compiler);
      result.files["tests/" + item.name + ".ll"] = heading_of(*item.rule, ";", verdict_of(item)) + '\n' + test;
    });
    result.entries.push_back(entry_for(item, no_test));
  }
  if (port) result.files[kPatchName] = patch_for(result, *port);
  return result;
}

}  // namespace
}  // namespace llvm

Export export_to_llvm(const rules::RuleSet& rule_set, const ExportOptions& options) {
  return llvm::export_book(rule_set, options);
}

}  // namespace whittle::exporter
