#include "batch/job.hpp"

#include <absl/strings/numbers.h>

#include "batch/benchmark_file.hpp"
#include "batch/table.hpp"
#include "support/budgets.hpp"
#include "support/text.hpp"

namespace whittle::batch {
namespace {

constexpr int64_t kDefaultEffort = budgets::default_effort::kOptimize;

std::vector<std::string> group_keys() {
  return {"inputs",    "exclude", "targets",  "cpu",     "compilers",    "flags",     "common_flags",
          "goals",     "effort",  "timeout",  "max_ram", "measure_only", "functions", "skip",
          "libraries", "memory",  "live_out", "reserve", "constant_time"};
}

Command words_of(const Item& item, Mistakes& mistakes) {
  Command words;
  mistakes.attempt(item.where, [&] { words = split_words(item.text); });
  return words;
}

Command all_words_of(const Table& table, std::string_view key, Mistakes& mistakes) {
  Command words;
  for (const Item& item : table.items(key)) std::ranges::copy(words_of(item, mistakes), std::back_inserter(words));
  return words;
}

/// Each is a string, or a table that has a name and, under `words_key`, the string.
std::vector<Choice> choices_of(const Table& table, std::string_view key, const std::string& words_key,
                               Mistakes& mistakes) {
  std::vector<Choice> choices;
  for (const toml::node* member : table.members(key)) {
    std::optional<std::string> text = member->value_exact<std::string>();
    std::optional<std::string> name;
    if (member->is_table()) {
      const Table named(*member, {"name", words_key}, mistakes);
      if (named.find(words_key) == nullptr) named.wrong(words_key, "a string");
      text = named.text(words_key);
      name = named.text("name");
    } else if (!text) {
      mistakes.add(place_of(*member), fmt::format("'{}' must be a list of strings", key));
    }
    if (!text) continue;
    const Item item{.text = std::string(trim(*text)), .where = place_of(*member)};
    choices.push_back({.name = name.value_or(item.text), .words = words_of(item, mistakes), .where = item.where});
  }
  return choices;
}

int64_t max_bytes_of(const Table& table) {
  const std::string text = lower(table.text("max_ram").value_or("2G"));
  const std::string digits(leading(text, is_digit));
  const std::string unit(trim(std::string_view(text).substr(digits.size())));
  const bool is_gigabytes = contains(std::array{"g", "gb", "gib"}, unit);
  int32_t count = 0;
  if (!absl::SimpleAtoi(digits, &count) || count == 0 ||
      !(is_gigabytes || contains(std::array{"m", "mb", "mib"}, unit)))
    table.wrong("max_ram", R"(a size such as "512M" or "2G")");
  return int64_t{count} << (is_gigabytes ? 30 : 20);
}

std::vector<std::string> goals_of(const Table& table, Mistakes& mistakes) {
  const std::vector<std::string> valid{"speed", "size", "length"};
  std::vector<std::string> goals;
  for (const Item& goal : table.items("goals")) {
    if (contains(valid, goal.text)) {
      goals.push_back(goal.text);
    } else {
      mistakes.add(goal.where, unknown_name("goal", goal.text, valid));
    }
  }
  return goals.empty() ? std::vector{valid[0]} : goals;
}

Group read_group(const Table& table, Mistakes& mistakes) {
  const int64_t effort = table.integer("effort", 1, 1'000'000'000'000).value_or(kDefaultEffort);
  Group group{.where = table.where(),
              .inputs = table.items("inputs"),
              .exclude = table.texts("exclude"),
              .targets = table.items("targets"),
              .core = {.text = table.text("cpu").value_or(""), .where = table.where("cpu")},
              .compilers = choices_of(table, "compilers", "command", mistakes),
              .flags = choices_of(table, "flags", "flags", mistakes),
              .common_flags = all_words_of(table, "common_flags", mistakes),
              .goals = goals_of(table, mistakes),
              .registers = table.items("reserve"),
              .libraries = table.items("libraries"),
              .options = {.effort = table.flag("measure_only") ? 0 : effort,
                          .max_bytes = max_bytes_of(table),
                          .functions = table.texts("functions"),
                          .skip = table.texts("skip"),
                          .live_out = table.texts("live_out"),
                          .reserve = table.texts("reserve"),
                          .memory = table.find("memory") == nullptr ? "" : table.choice("memory", {"strict", "plain"}),
                          .constant_time = table.flag("constant_time")},
              .timeout = table.seconds("timeout").value_or(0)};
  if (group.options.live_out != Command{"none"})
    std::ranges::copy(table.items("live_out"), std::back_inserter(group.registers));
  if (table.find("inputs") == nullptr) table.wrong("inputs", "a list of files or patterns");
  for (const char* const key : {"inputs", "targets", "compilers", "flags", "goals"}) {
    if (table.find(key) != nullptr && table.members(key).empty()) table.wrong(key, "a list of one or more");
  }
  for (const Choice& flags : group.flags) {
    if (!flags.words.empty() && !flags.words[0].starts_with('-') && !flags.words[0].starts_with('@'))
      mistakes.add(flags.where,
                   fmt::format("'{}' is no flag; each entry is a whole set, such as \"-O2 -g\"", flags.words[0]));
  }
  return group;
}

SlurmSettings read_slurm(const toml::node* node, Mistakes& mistakes) {
  const SlurmSettings usual;
  if (node == nullptr) return {};
  const Table table(*node, {"shards", "cpus", "options"}, mistakes);
  return {.shards = static_cast<int>(table.integer("shards", 1, 1000).value_or(usual.shards)),
          .cpus = static_cast<int>(table.integer("cpus", 1, 1024).value_or(usual.cpus)),
          .options = all_words_of(table, "options", mistakes)};
}

}  // namespace

Job read_job(const std::filesystem::path& path, Mistakes& mistakes) {
  const toml::table file = read_toml(path, mistakes);
  mistakes.raise();
  std::vector<std::string> keys = group_keys();
  keys.insert(keys.end(), {"format", "store", "specs", "group", "benchmark", "slurm"});
  const Table top(file, keys, mistakes);

  Job job{.path = path, .folder = std::filesystem::canonical(std::filesystem::absolute(path).parent_path())};
  const std::optional<std::string> store = top.text("store");
  job.store = store ? path.parent_path() / *store : path.stem().concat(".db");
  job.specs = top.items("specs");
  job.benchmarks = read_benchmarks(top.find("benchmark"), job.folder, "", mistakes);
  job.slurm = read_slurm(top.find("slurm"), mistakes);
  for (const toml::node* group : top.members("group"))
    job.groups.push_back(read_group(Table(*group, group_keys(), mistakes, &top), mistakes));
  if (job.groups.empty()) job.groups.push_back(read_group(top, mistakes));
  return job;
}

}  // namespace whittle::batch
