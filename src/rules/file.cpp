#include "rules/file.hpp"

#include <set>

#include "isa/settings.hpp"
#include "rules/check.hpp"
#include "rules/notation.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace whittle::rules {
namespace {

std::filesystem::path installed_path(const isa::Target& target) {
  const std::filesystem::path own = program_folder() / "rules" / (target.name + ".toml");
  return probe_file(own) ? own : own.parent_path() / (target.rules + ".toml");
}

constexpr size_t kMostRules = 20'000;
constexpr size_t kLongestName = 100;
constexpr int kMostCounted = 1'000'000'000;

/// A name is part of file names and identifiers in what is exported.
bool is_fit_name(std::string_view name) {
  return !name.empty() && name.size() <= kLongestName && is_word(name[0]) &&
         std::ranges::all_of(name, [](char c) { return is_word(c) || c == '-'; });
}

std::vector<Wording::Text> texts_of(const isa::Settings& entry, std::string_view key) {
  std::vector<Wording::Text> texts;
  for (std::string& text : entry.list(key))
    texts.push_back({.text = std::move(text), .where = entry.where(key, texts.size())});
  return texts;
}

/// Interrupts and unwinders watch the stack pointer between instructions, which no proof of a rule takes into account.
void refuse_stack_moves(const Rule& rule, Reg stack) {
  for (const Lines* side : {&rule.match, &rule.replace}) {
    for (const Line& line : *side) {
      for (const isa::Port& port : line.form->meaning().ports) {
        if (port.after && (port.operand < 0 ? port.fixed == stack : line.arguments[port.operand].value.is_const(stack)))
          fail_at(rule.where, "a rule cannot write the stack pointer");
      }
    }
  }
}

Rule read_rule(const isa::Settings& entry, const isa::Target& target) {
  entry.allow({"name", "match", "replace", "when", "hits", "files", "saves", "example", "from", "seal"});
  if (!entry.has("replace")) fail_at(entry.where(), "'replace' is missing; it may be an empty list");
  const Wording wording{
      .match = texts_of(entry, "match"), .replace = texts_of(entry, "replace"), .when = texts_of(entry, "when")};
  Rule rule = parse_rule(*target.isa, wording, entry.where());
  refuse_stack_moves(rule, target.abi.stack_pointer);
  rule.name = entry.text("name");
  if (!is_fit_name(rule.name))
    fail_at(entry.where("name"), "a name has 1 to {} ASCII letters, digits, '_' and '-'", kLongestName);
  const isa::Settings saves = entry.table("saves");
  saves.allow({"bytes", "cycles", "instructions"});
  const auto saved = [&](std::string_view key) { return saves.number(key, -kMostCounted, kMostCounted, 0); };
  rule.evidence = {.hits = entry.number("hits", 0, kMostCounted, 0),
                   .files = entry.number("files", 0, kMostCounted, 0),
                   .bytes = saved("bytes"),
                   .cycles = saved("cycles"),
                   .instructions = saved("instructions"),
                   .example = entry.list("example"),
                   .place = entry.text("from", "")};
  rule.seal = entry.text("seal", "");
  return rule;
}

std::string in_quotes(const std::string& text) {
  std::ostringstream out;
  out << toml::toml_formatter(toml::value(text), toml::format_flags::allow_unicode_strings);
  return out.str();
}

/// Prints one item to a line, which keeps diffs small.
std::string list_of(std::string_view key, const std::vector<std::string>& items) {
  std::string text = fmt::format("{} = [", key);
  for (const std::string& item : items) text += fmt::format("\n  {},", in_quotes(item));
  return text + (items.empty() ? "]\n" : "\n]\n");
}

std::string text_of(const Rule& rule) {
  std::string text = fmt::format("\n[[rule]]\nname = {}\n", in_quotes(rule.name));
  text += list_of("match", print(rule.match)) + list_of("replace", print(rule.replace));
  std::vector<std::string> parts(rule.conditions.size());
  std::ranges::transform(rule.conditions, parts.begin(), &Condition::text);
  if (!parts.empty()) text += list_of("when", parts);
  if (const Evidence& seen = rule.evidence; seen.hits > 0) {
    parts.resize(seen.example.size());
    std::ranges::transform(seen.example, parts.begin(), in_quotes);
    text += fmt::format(
        "hits = {}\n{}saves = {{ bytes = {}, cycles = {}, instructions = {} }}\nexample = [{}]\nfrom = {}\n", seen.hits,
        seen.files == 0 ? "" : fmt::format("files = {}\n", seen.files), seen.bytes, seen.cycles, seen.instructions,
        fmt::join(parts, ", "), in_quotes(seen.place));
  }
  return rule.seal.empty() ? text : text + fmt::format("seal = {}\n", in_quotes(rule.seal));
}

}  // namespace

std::string target_of(const std::filesystem::path& file) { return isa::Settings::read(file).text("target"); }

RuleSet read_rule_set(const std::filesystem::path& file, const isa::Target& target) {
  const isa::Settings top = isa::Settings::read(file);
  top.allow({"format", "target", "rule"});
  const std::vector<isa::Settings> entries = top.tables("rule");
  if (entries.size() > kMostRules) fail_at(top.where(), "more than the limit of {} rules", kMostRules);
  RuleSet rule_set{.target = &target};
  std::set<std::string> names;
  for (const isa::Settings& entry : entries) {
    const Rule& rule = rule_set.rules.emplace_back(read_rule(entry, target));
    std::string name = lower(rule.name);
    std::ranges::replace(name, '-', '_');
    if (!names.insert(name).second)
      fail_at(entry.where("name"), "an earlier rule has the name '{}', or nearly", rule.name);
  }
  return rule_set;
}

RuleSet read_installed(const isa::Target& target) {
  const std::filesystem::path file = installed_path(target);
  if (!std::filesystem::exists(file))
    fail("no rules are installed for {}; 'whittle rules mine' makes some", target.name);
  if (file.stem() == target.name) return read_rule_set(file, target);
  RuleSet rule_set{.target = &target};
  for (const isa::Settings& entry : isa::Settings::read(file).tables("rule")) {
    try {
      Rule rule = read_rule(entry, target);
      if (rule.seal == seal_of(rule)) rule_set.rules.push_back(std::move(rule));
    } catch (const InputError&) {
      continue;  // It has an instruction or a register that this target lacks.
    }
  }
  return rule_set;
}

std::string as_text(const RuleSet& rule_set) {
  std::string text = fmt::format("format = 1\ntarget = {}\n", in_quotes(rule_set.target->name));
  for (const Rule& rule : rule_set.rules) text += text_of(rule);
  return text;
}

bool has_installed_file(const isa::Target& target) { return probe_file(installed_path(target)); }

}  // namespace whittle::rules
