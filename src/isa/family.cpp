#include "isa/family.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "support/text.hpp"

namespace whittle::isa {

Family::Family(const std::filesystem::path& file) : table_(Settings::read(file)) {
  const Settings base =
      table_.has("extends") ? Settings::read(file.parent_path() / table_.text("extends")) : Settings();
  table_.extend(base);
  stem_ = table_.text("stem");
  word_ = table_.text("word");
  table_.allow({"format", "extends", "description", "stem", "word", "ignored", "elf_machine", "clue", "known_as",
                "target", "feature"});
  std::vector<Settings> tables;
  for (const Settings& table : table_.tables("feature"))
    std::ranges::copy(table.flag("inherited") ? base.tables("feature") : std::vector{table},
                      std::back_inserter(tables));
  for (const Settings& table : tables) {
    table.allow({"name", "spelled", "implies", "needs", "group", "extensions", "target"});
    const std::string name = table.text("name", "");
    features_.push_back({.name = name,
                         .spelled = table.text("spelled", name),
                         .implies = table.list("implies"),
                         .needs = table.list("needs"),
                         .group = table.text("group", ""),
                         .table = table});
  }
}

Family::ParsedName Family::parse(const std::string& name) const {
  constexpr size_t kLongest = 1000;
  if (name.size() > kLongest) return {.conflict = fmt::format("it is longer than the limit of {}", kLongest)};
  ParsedName parsed{.architecture = stem_};
  std::set<std::string> named;
  std::smatch word;
  for (std::string rest = name.substr(stem_.size()); !rest.empty(); rest = word.suffix()) {
    if (!std::regex_search(rest, word, word_, std::regex_constants::match_continuous))
      return {.conflict = fmt::format("'{}' names no feature", rest)};
    if (!rest.starts_with('-')) parsed.architecture += word.str();
    if (contains(features_ | std::views::transform(&Feature::name), word.str(1)))
      named.insert(word.str(1));
    else
      parsed.unknown.push_back(word.str(1));
  }
  add_implied(std::move(named), parsed);
  return parsed;
}

/// Adds the features that follow from the named ones.
void Family::add_implied(std::set<std::string> named, ParsedName& parsed) const {
  for (size_t known = SIZE_MAX; std::exchange(known, named.size()) != named.size();) {
    for (const Feature& feature : features_) {
      if (!named.contains(feature.name)) continue;
      named.insert(feature.implies.begin(), feature.implies.end());
      if (!feature.spelled.empty()) parsed.implied.insert(feature.implies.begin(), feature.implies.end());
    }
  }
  const auto lacks = [&](const std::string& name) { return !named.contains(name); };
  std::set<std::string> has_default;
  for (const Feature& feature : features_) {
    const auto lacking = std::ranges::find_if(feature.needs, lacks);
    const auto rival = std::ranges::find_if(features_, [&](const Feature& other) {
      return &other != &feature && !feature.group.empty() && other.group == feature.group && !lacks(other.name);
    });
    const bool is_default =
        lacking == feature.needs.end() &&
        (feature.name.empty() || (!feature.group.empty() && has_default.insert(feature.group).second));
    if (lacks(feature.name) && !(is_default && rival == features_.end())) continue;
    if (lacking != feature.needs.end()) parsed.conflict = fmt::format("{} needs {}", feature.name, *lacking);
    if (rival != features_.end()) parsed.conflict = fmt::format("{} rules out {}", rival->name, feature.name);
    if (is_default && feature.spelled.starts_with('-')) parsed.implied.insert(feature.name);
    parsed.features.push_back(&feature);
  }
}

Settings Family::target(const std::string& name, const Location& where) const {
  const ParsedName parsed = parse(name);
  if (!parsed.conflict.empty()) fail_at(where, "there is no target '{:.100}': {}", name, parsed.conflict);
  const std::regex ignored(table_.text("ignored"));
  for (const std::string& word : parsed.unknown) {
    if (std::regex_match(word, ignored)) continue;
    std::vector<std::string> names;
    std::ranges::transform(features_, std::back_inserter(names), &Feature::name);
    std::erase(names, "");
    fail_at(where, "there is no target '{}': {}", name, unknown_name("feature", word, names));
  }
  std::vector<std::string> extensions;
  for (const Feature* feature : parsed.features)
    std::ranges::copy(feature->table.list("extensions"), std::back_inserter(extensions));
  Settings target = Settings::of_list("extensions", extensions);
  for (const Feature* feature : std::views::reverse(parsed.features)) {
    target.extend(feature->table.table("target"));
    if (!feature->group.empty()) target.fill_in(feature->group, feature->name);
  }
  target.extend(table_.table("target"));
  target.fill_in("architecture", parsed.architecture);
  return target;
}

std::optional<std::string> Family::member_for(const std::vector<std::string>& clues) const {
  std::string name;
  for (const Settings& rule : table_.tables("clue")) {
    rule.allow({"match", "unless", "gives"});
    std::smatch groups;
    const auto is_met = [&](std::string_view key) {
      const std::regex pattern(rule.text(key));
      return std::ranges::any_of(clues, [&](const std::string& clue) {
        return clue.size() < 1000 && std::regex_match(clue, groups, pattern);
      });
    };
    if (!(rule.has("unless") && is_met("unless")) && is_met("match")) name += groups.format(rule.text("gives"));
  }
  const ParsedName parsed = claims(name) ? parse(name) : ParsedName();
  if (parsed.features.empty() || !parsed.conflict.empty()) return std::nullopt;
  name = stem_;
  for (const Feature* feature : parsed.features) name += parsed.implied.contains(feature->name) ? "" : feature->spelled;
  return table_.table("known_as").text(name, name);
}

}  // namespace whittle::isa
