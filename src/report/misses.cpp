#include "report/misses.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

namespace whittle::report {
namespace {

using Lines = std::vector<store::Line>;

std::string_view mnemonic_in(const store::Line& line) {
  return line.bytes == 0 ? ":" : std::string_view(line.text).substr(0, line.text.find(' '));
}

/// Changes that lie close together.
struct Hunk {
  std::set<std::string_view> removed;
  std::set<std::string_view> added;
  std::map<store::Role, int> fewer;  ///< For each role, instructions removed less instructions added.
  double saving = 0;

  void absorb(Hunk& other) {
    removed.merge(other.removed);
    added.merge(other.added);
    for (const auto& [role, count] : other.fewer) fewer[role] += count;
    saving += other.saving;
  }
};

struct Edit {
  const store::Line* line = nullptr;
  bool is_added = false;
  size_t place = 0;  ///< How many unchanged lines come before it.
};

/// The instructions that were added or removed. One that only moved is neither.
std::vector<Edit> edits_between(const Lines& old_lines, const Lines& new_lines) {
  std::vector<Edit> edits;
  size_t old_at = 0;
  size_t new_at = 0;
  size_t place = 0;
  for (const char insn : align(old_lines, new_lines)) {
    const store::Line& line = insn == '+' ? new_lines[new_at] : old_lines[old_at];
    old_at += insn == '+' ? 0 : 1;
    new_at += insn == '-' ? 0 : 1;
    place += insn == '=' ? 1 : 0;
    if (insn == '=' || line.bytes == 0) continue;
    const auto twin = std::ranges::find_if(edits.rbegin(), edits.rend(), [&](const Edit& edit) {
      return edit.is_added != (insn == '+') && mnemonic_in(*edit.line) == mnemonic_in(line);
    });
    if (twin == edits.rend()) {
      edits.push_back({.line = &line, .is_added = insn == '+', .place = place});
    } else {
      edits.erase(std::next(twin).base());
    }
  }
  return edits;
}

/// Each hunk saves something, unless there is only one: a hunk that saves nothing is merged with its neighbour.
std::vector<Hunk> hunks_of(const store::Function& function, const std::string& goal) {
  constexpr size_t kFarApart = 3;
  std::vector<Hunk> near;
  size_t last = 0;
  for (const Edit& edit : edits_between(function.original.lines, function.best.lines)) {
    if (near.empty() || edit.place >= last + kFarApart) near.emplace_back();
    last = edit.place;
    const store::Code alone{
        .cycles = std::max(1.0, 1.0 * edit.line->cycles), .bytes = edit.line->bytes, .instructions = 1};
    (edit.is_added ? near.back().added : near.back().removed).insert(mnemonic_in(*edit.line));
    near.back().fewer[edit.line->role] += edit.is_added ? -1 : 1;
    near.back().saving += (edit.is_added ? -1 : 1) * cost_by(goal, alone, false);
  }
  std::vector<Hunk> hunks(1);
  for (Hunk& hunk : near) {
    if (hunks.back().saving > 0) hunks.emplace_back();
    hunks.back().absorb(hunk);
  }
  while (hunks.size() > 1 && hunks.back().saving <= 0) {
    hunks[hunks.size() - 2].absorb(hunks.back());
    hunks.pop_back();
  }
  return hunks;
}

/// How often each mnemonic stands in the code of a setup.
using MnemonicCounts = std::map<std::string_view, size_t>;

/// A computing instruction of the new code that the old code lacks, and that its compiler hardly ever emits.
std::string_view missed_instruction(const Hunk& hunk, const store::Function& function, const MnemonicCounts& habits,
                                    size_t functions) {
  constexpr size_t kFunctionsForEachUse = 12;
  std::pair<size_t, std::string_view> rarest{1 + (functions / kFunctionsForEachUse), ""};
  for (const store::Line& line : function.best.lines) {
    const std::string_view mnemonic = mnemonic_in(line);
    if (line.role != store::Role::Compute || !hunk.added.contains(mnemonic) ||
        std::ranges::count(function.original.lines, mnemonic, mnemonic_in) > 0)
      continue;
    rarest = std::min(rarest, {habits.contains(mnemonic) ? habits.at(mnemonic) : 0, mnemonic});
  }
  return rarest.second;
}

/// The first of these causes that fits.
std::string title_of(Hunk hunk, const store::Function& function, std::string_view missed) {
  using enum store::Role;
  const auto goes = [&](store::Role role) { return hunk.fewer[role] > 0; };

  const std::string lacks = fmt::format("missed instruction: {}", missed);
  const std::initializer_list<std::pair<bool, std::string_view>> causes{
      {function.best.has_loop && hunk.fewer[Jump] < 0, "a loop could be unrolled or laid out better"},
      {goes(Divide), "a division needs no divider"},
      {goes(Stack), "needless saves, spills or stack frame"},
      {goes(Jump), "needless branch or jump"},
      {goes(Nothing), "empty delay slot or needless nop"},
      {hunk.fewer[Multiply] < 0, "a multiplication would be cheaper"},
      {goes(Multiply), "a multiplication costs more than its alternative"},
      {goes(Memory), "needless load or store"},
      {goes(Compute) && !missed.empty(), lacks},
      {goes(Constant), "a constant is built that is not needed"},
      {goes(Compare), "needless comparison"},
      {goes(Compute) && hunk.added.empty(), "arithmetic whose work is not needed"},
      {goes(Compute), "shorter arithmetic exists"},
      {goes(Copy), "needless register copy"},
      {hunk.removed.empty() && hunk.added.empty(), "a better order or better registers exist"},
      {true, "other instructions are cheaper"}};
  return std::string(std::ranges::find(causes, true, &std::pair<bool, std::string_view>::first)->second);
}

std::vector<MnemonicCounts> habits_of(const Study& study) {
  std::vector<MnemonicCounts> habits(study.setups.size());
  for (const Entry& entry : study.entries) {
    for (const store::Line& line : entry.function->original.lines) ++habits[entry.setup][mnemonic_in(line)];
  }
  return habits;
}

}  // namespace

std::string align(const Lines& old_lines, const Lines& new_lines) {
  constexpr size_t kLargestTable = size_t{1} << 24;
  const size_t width = new_lines.size() + 1;
  if (old_lines.size() * width > kLargestTable)
    return std::string(old_lines.size(), '-') + std::string(new_lines.size(), '+');
  const auto likeness = [&](size_t i, size_t j) {
    if (old_lines[i].text == new_lines[j].text) return 3;
    return mnemonic_in(old_lines[i]) == mnemonic_in(new_lines[j]) ? 2 : 0;
  };
  std::vector<int> table((old_lines.size() + 1) * width);
  const auto best = [&](size_t i, size_t j) -> int& { return table[(i * width) + j]; };
  for (size_t i = old_lines.size(); i-- > 0;) {
    for (size_t j = new_lines.size(); j-- > 0;)
      best(i, j) = std::max({best(i + 1, j), best(i, j + 1), best(i + 1, j + 1) + likeness(i, j)});
  }
  std::string insns;
  for (size_t i = 0, j = 0; i < old_lines.size() || j < new_lines.size();) {
    const bool has_old = i < old_lines.size();
    if (has_old && j < new_lines.size() && likeness(i, j) > 0 && best(i, j) == best(i + 1, j + 1) + likeness(i, j)) {
      insns += '=';
    } else {
      insns += has_old && best(i, j) == best(i + 1, j) ? '-' : '+';
    }
    i += insns.back() == '+' ? 0 : 1;
    j += insns.back() == '-' ? 0 : 1;
  }
  return insns;
}

std::vector<Miss> find_misses(const Study& study) {
  const std::vector<MnemonicCounts> habits = habits_of(study);
  std::map<std::array<std::string, 3>, std::vector<Miss::Case>> kinds;
  for (size_t index = 0; index < study.entries.size(); ++index) {
    const Entry& entry = study.entries[index];
    const store::Function& function = *entry.function;
    const store::Name& name = entry.result->name;
    const double saving = cost_by(name.goal, function.original, false) - cost_by(name.goal, function.best, false);
    if (!function.is_changed() || saving <= 0) continue;
    std::vector<Hunk> hunks = hunks_of(function, name.goal);
    const double whole = std::accumulate(hunks.begin(), hunks.end(), 0.0,
                                         [](double sum, const Hunk& hunk) { return sum + hunk.saving; });
    std::map<std::string, Hunk> by_title;
    for (Hunk& hunk : hunks)
      by_title[title_of(hunk, function,
                        missed_instruction(hunk, function, habits[entry.setup], study.setups[entry.setup].functions))]
          .absorb(hunk);
    for (const auto& [title, hunk] : by_title) {
      kinds[{name.goal, name.compiler, title}].push_back(
          {.entry = index,
           .cost = by_title.size() == 1 ? saving : saving * hunk.saving / whole,
           .got = fmt::to_string(fmt::join(hunk.removed, " ")),
           .wanted = fmt::to_string(fmt::join(hunk.added, " "))});
    }
  }
  std::vector<Miss> misses;
  for (auto& [kind, cases] : kinds) {
    Miss& miss =
        misses.emplace_back(Miss{.title = kind[2], .compiler = kind[1], .goal = kind[0], .cases = std::move(cases)});
    for (const Miss::Case& one : miss.cases) miss.cost += one.cost;
    std::ranges::stable_sort(miss.cases, std::ranges::greater(), [&](const Miss::Case& one) {
      const store::Function& function = *study.entries[one.entry].function;
      const auto lines = static_cast<double>(function.original.lines.size() + function.best.lines.size());
      return one.cost / (lines * lines);
    });
  }
  std::ranges::stable_sort(
      misses, [](const Miss& a, const Miss& b) { return std::tie(a.goal, a.cost) > std::tie(b.goal, b.cost); });
  return misses;
}

}  // namespace whittle::report
