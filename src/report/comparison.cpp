#include "report/comparison.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <set>
#include <utility>

namespace whittle::report {
namespace {

/// Pairs up the items whose key is unique on both sides, and moves them to `pairs`.
template <typename Item, typename Key>
void pair_up(std::vector<const Item*>& before, std::vector<const Item*>& after, Key key,
             std::vector<std::pair<const Item*, const Item*>>& pairs) {
  std::map<std::invoke_result_t<Key, const Item&>, std::array<std::vector<const Item*>, 2>> by_key;
  for (const Item* item : std::exchange(before, {})) by_key[key(*item)][0].push_back(item);
  for (const Item* item : std::exchange(after, {})) by_key[key(*item)][1].push_back(item);
  for (const auto& [shared, sides] : by_key) {
    if (sides[0].size() == 1 && sides[1].size() == 1) {
      pairs.emplace_back(sides[0][0], sides[1][0]);
    } else {
      before.insert(before.end(), sides[0].begin(), sides[0].end());
      after.insert(after.end(), sides[1].begin(), sides[1].end());
    }
  }
}

/// Pairs by the first key, then what is left by the next, and at last with null.
template <typename Item, typename... Keys>
auto matched(std::vector<const Item*> before, std::vector<const Item*> after, Keys... keys) {
  std::vector<std::pair<const Item*, const Item*>> pairs;
  (pair_up(before, after, keys, pairs), ...);
  for (const Item* item : before) pairs.emplace_back(item, nullptr);
  for (const Item* item : after) pairs.emplace_back(nullptr, item);
  return pairs;
}

std::vector<const Setup*> setups_of(const Study& study) {
  std::vector<const Setup*> setups;
  setups.reserve(study.setups.size());
  for (const Setup& setup : study.setups) setups.push_back(&setup);
  return setups;
}

std::vector<const Entry*> entries_in(const Study& study, const Setup* setup) {
  std::vector<const Entry*> entries;
  for (const Entry& entry : study.entries) {
    if (&study.setups[entry.setup] == setup) entries.push_back(&entry);
  }
  return entries;
}

std::string file_name(const store::Name& name) { return std::filesystem::path(name.input).filename(); }

Comparison::Change change_between(const Entry* before, const Entry* after) {
  const bool as_measured = before != nullptr && after != nullptr && before->is_measured && after->is_measured &&
                           before->function->original.measured.data == after->function->original.measured.data;
  const bool without_data =
      before != nullptr && after != nullptr && before->result->counts_data != after->result->counts_data;
  const auto cost = [&](const Entry* entry) -> double {
    if (entry == nullptr) return 0;
    const std::string& goal = entry->result->name.goal;
    const store::Code& code = entry->function->original;
    return goal == "size" && without_data ? code.bytes : cost_by(goal, code, as_measured);
  };
  return {.before = before, .after = after, .old_cost = cost(before), .new_cost = cost(after)};
}

void compare_functions(const Study& before, const Study& after, Comparison::Pair& pair, Comparison& comparison) {
  double sum = 0;
  for (const auto& [old_entry, new_entry] : matched(
           entries_in(before, pair.before), entries_in(after, pair.after),
           [](const Entry& entry) { return std::pair(entry.result->name.input, entry.function->name); },
           [](const Entry& entry) { return std::pair(file_name(entry.result->name), entry.function->name); })) {
    const Comparison::Change change = change_between(old_entry, new_entry);
    if (old_entry == nullptr || new_entry == nullptr) {
      ++(old_entry == nullptr ? pair.came : pair.went);
    } else {
      if (change.old_cost <= 0 || change.new_cost <= 0) continue;
      ++pair.common;
      if (change.new_cost == change.old_cost) continue;
      sum += std::log(change.new_cost / change.old_cost);
      ++(change.growth() > 0 ? pair.lost : pair.won);
    }
    comparison.changes.push_back(change);
  }
  pair.growth = std::expm1(sum / static_cast<double>(std::max<size_t>(1, pair.common)));
}

/// Reports inputs that used to work and now fail. Otherwise their functions would merely seem to have been removed.
void find_new_failures(const Study& after, const Comparison::Pair& pair, Comparison& comparison) {
  std::set<std::string> gone;
  for (const Comparison::Change& change : comparison.changes) {
    store::Name name = change.entry().result->name;
    name.input.clear();
    if (change.after == nullptr && name == pair.before->name) gone.insert(file_name(change.before->result->name));
  }
  for (const store::Result& result : after.contents.results) {
    store::Name name = result.name;
    name.input.clear();
    if (name == pair.after->name && result.status != store::Result::Status::Done &&
        gone.contains(file_name(result.name)))
      comparison.breaches.push_back(fmt::format("{} ({}) was done before, and has now {}", result.name.input,
                                                name.setup(), name_of(result.status)));
  }
}

std::vector<std::string> warnings_on(const Study& before, const Study& after) {
  std::vector<std::string> warnings;
  if (before.efforts() != after.efforts()) {
    warnings.push_back(fmt::format("the effort differs: {} before, {} now; so whittle's gains cannot be compared",
                                   fmt::join(before.efforts(), ", "), fmt::join(after.efforts(), ", ")));
  }
  if (before.whittles() != after.whittles()) {
    warnings.push_back(fmt::format("whittle's version differs: {} before, {} now; so its cycle model may differ too",
                                   fmt::join(before.whittles(), ", "), fmt::join(after.whittles(), ", ")));
  }
  for (const auto& [study, which] : {std::pair(&before, "old"), std::pair(&after, "new")}) {
    if (const size_t pending = study->contents.pending.size(); pending > 0)
      warnings.push_back(fmt::format("the {} store lacks the results of {} of its units", which, pending));
  }
  return warnings;
}

}  // namespace

std::string_view Comparison::Change::kind() const {
  if (before == nullptr) return "came";
  if (after == nullptr) return "went";
  return growth() > 0 ? "lost" : "won";
}

Comparison compare(const Study& before, const Study& after, const Thresholds& thresholds) {
  const auto exceeds = [](double growth, double percent) { return 100 * growth > percent + 1e-9; };
  Comparison comparison{.warnings = warnings_on(before, after)};
  // A new version of a compiler often has a new name.
  for (const auto& [old_setup, new_setup] : matched(
           setups_of(before), setups_of(after), [](const Setup& setup) { return setup.name; },
           [](const Setup& setup) { return std::array{setup.name.target, setup.name.goal, setup.name.flags}; },
           [](const Setup& setup) { return std::array{setup.name.target, setup.name.goal, setup.name.compiler}; },
           [](const Setup& setup) { return std::array{setup.name.target, setup.name.goal}; })) {
    Comparison::Pair& pair = comparison.pairs.emplace_back(Comparison::Pair{.before = old_setup, .after = new_setup});
    compare_functions(before, after, pair, comparison);
    if (old_setup == nullptr || new_setup == nullptr) continue;
    find_new_failures(after, pair, comparison);
    if (exceeds(pair.growth, thresholds.mean)) {
      comparison.breaches.push_back(fmt::format("{}: {:.2f}% more {}, past the threshold of {:g}%",
                                                new_setup->name.setup(), 100 * pair.growth,
                                                unit_of(new_setup->name.goal), thresholds.mean));
    }
  }
  std::ranges::stable_sort(comparison.changes, std::ranges::greater(), &Comparison::Change::growth);
  for (const Comparison::Change& change : comparison.changes) {
    if (!thresholds.function || !exceeds(change.growth(), *thresholds.function)) break;
    const store::Name& name = change.entry().result->name;
    comparison.breaches.push_back(fmt::format("{} in {} ({}): {:.1f}% more {}, past the threshold of {:g}%",
                                              change.entry().function->name, name.input, name.setup(),
                                              100 * change.growth(), unit_of(name.goal), *thresholds.function));
  }
  if (std::ranges::none_of(comparison.pairs, [](const Comparison::Pair& pair) { return pair.common > 0; }))
    comparison.breaches.emplace_back("the stores have no function in common, so nothing was compared");
  return comparison;
}

}  // namespace whittle::report
