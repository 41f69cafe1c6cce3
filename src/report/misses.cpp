#include "report/misses.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "report/alignment.hpp"

namespace whittle::report {
namespace {

std::string mnemonics_in(const std::vector<store::Line>& lines) {
  std::set<std::string_view> mnemonics;
  for (const store::Line& line : lines) mnemonics.insert(mnemonic_in(line.text));
  return fmt::to_string(fmt::join(mnemonics, " "));
}

/// How often each mnemonic stands in the code of a setup.
using MnemonicCounts = std::map<std::string_view, size_t>;

std::vector<MnemonicCounts> habits_of(const Study& study) {
  std::vector<MnemonicCounts> habits(study.setups.size());
  for (const Entry& entry : study.entries) {
    for (const store::Line& line : entry.function->original.lines) ++habits[entry.setup][mnemonic_in(line.text)];
  }
  return habits;
}

/// A computing instruction of the new code that the old code lacks, and that its compiler hardly ever emits.
std::string_view missed_instruction(const store::Gain& gain, const store::Function& function,
                                    const MnemonicCounts& habits, size_t functions) {
  constexpr size_t kFunctionsForEachUse = 12;
  const auto computes = [](const store::Line& line) { return line.role == store::Role::Compute; };
  if (std::ranges::count_if(gain.added, computes) >= std::ranges::count_if(gain.removed, computes)) return "";
  std::pair<size_t, std::string_view> rarest{1 + (functions / kFunctionsForEachUse), ""};
  for (const store::Line& line : gain.added) {
    const std::string_view mnemonic = mnemonic_in(line.text);
    const auto is_same = [&](const store::Line& other) { return mnemonic_in(other.text) == mnemonic; };
    if (computes(line) && std::ranges::none_of(function.original.lines, is_same))
      rarest = std::min(rarest, {habits.contains(mnemonic) ? habits.at(mnemonic) : 0, mnemonic});
  }
  return rarest.second;
}

/// The gains of a function share what its rewrite saves. The estimates of their passes may not add up to that.
std::map<Cause, Miss::Case> cases_in(const Study& study, size_t index) {
  const store::Function& function = *study.entries[index].function;
  const std::string& goal = study.entries[index].result->name.goal;
  const double saving = cost_by(goal, function.original, false) - cost_by(goal, function.best, false);
  if (!function.is_changed() || saving <= 0) return {};
  const std::vector<store::Gain> gains = function.gains.empty() ? gains_by_listings(function, goal) : function.gains;
  double whole = 0;
  for (const store::Gain& gain : gains) whole += gain.saving;
  std::map<Cause, Miss::Case> cases;
  for (const store::Gain& gain : gains)
    cases.try_emplace(cause_of(gain), Miss::Case{.entry = index, .gain = gain}).first->second.cost +=
        saving * gain.saving / whole;
  return cases;
}

}  // namespace

std::string Miss::Case::got() const { return mnemonics_in(gain.removed); }
std::string Miss::Case::wanted() const { return mnemonics_in(gain.added); }

std::string Miss::heading() const {
  const std::string& detail = cause.pattern.empty() ? cause.pass : cause.pattern;
  return detail.empty() ? title : fmt::format("{} ({})", title, detail);
}

std::vector<Miss> find_misses(const Study& study) {
  std::map<std::tuple<std::string, std::string, Cause>, std::vector<Miss::Case>> groups;
  for (size_t index = 0; index < study.entries.size(); ++index) {
    const store::Name& name = study.entries[index].result->name;
    for (auto& [cause, one] : cases_in(study, index))
      groups[{name.goal, name.compiler, cause}].push_back(std::move(one));
  }
  const std::vector<MnemonicCounts> habits = habits_of(study);
  std::vector<Miss> misses;
  for (auto& [key, cases] : groups) {
    const auto& [goal, compiler, cause] = key;
    Miss& miss = misses.emplace_back(
        Miss{.cause = cause, .title = cause.title, .compiler = compiler, .goal = goal, .cases = std::move(cases)});
    for (const Miss::Case& one : miss.cases) miss.cost += one.cost;
    std::ranges::stable_sort(miss.cases, std::ranges::greater(), [&](const Miss::Case& one) {
      const store::Function& function = *study.entries[one.entry].function;
      const auto lines = static_cast<double>(function.original.lines.size() + function.best.lines.size());
      return one.cost / (lines * lines);
    });
    const Entry& entry = study.entries[miss.cases[0].entry];
    const std::string_view missed = missed_instruction(miss.cases[0].gain, *entry.function, habits[entry.setup],
                                                       study.setups[entry.setup].functions);
    if (!cause.pattern.empty() && !missed.empty()) miss.title = fmt::format("missed instruction: {}", missed);
  }
  std::ranges::stable_sort(
      misses, [](const Miss& a, const Miss& b) { return std::tie(a.goal, a.cost) > std::tie(b.goal, b.cost); });
  return misses;
}

}  // namespace whittle::report
