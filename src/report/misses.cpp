#include "report/misses.hpp"

#include <fmt/format.h>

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
  std::multiset<std::string_view> removed;
  std::multiset<std::string_view> added;
  double saving = 0;

  void absorb(Hunk& other) {
    removed.merge(other.removed);
    added.merge(other.added);
    saving += other.saving;
  }
};

struct Edit {
  const store::Line* line = nullptr;
  bool is_added = false;
  size_t place = 0;  ///< How many lines that stay come before it.
};

/// The instructions that come or go. One that only moves does neither.
std::vector<Edit> edits_between(const Lines& old_lines, const Lines& new_lines) {
  std::vector<Edit> edits;
  size_t old_at = 0;
  size_t new_at = 0;
  size_t place = 0;
  for (const char step : align(old_lines, new_lines)) {
    const store::Line& line = step == '+' ? new_lines[new_at] : old_lines[old_at];
    old_at += step == '+' ? 0 : 1;
    new_at += step == '-' ? 0 : 1;
    place += step == '=' ? 1 : 0;
    if (step == '=' || line.bytes == 0) continue;
    const auto twin = std::ranges::find_if(edits.rbegin(), edits.rend(), [&](const Edit& edit) {
      return edit.is_added != (step == '+') && mnemonic_in(*edit.line) == mnemonic_in(line);
    });
    if (twin == edits.rend()) {
      edits.push_back({.line = &line, .is_added = step == '+', .place = place});
    } else {
      edits.erase(std::next(twin).base());
    }
  }
  return edits;
}

/// Each saves something, unless there is only one: a hunk that does not serves its neighbour.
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

std::string distinct(const std::multiset<std::string_view>& mnemonics) {
  return fmt::to_string(fmt::join(std::set(mnemonics.begin(), mnemonics.end()), " "));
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
  std::string steps;
  for (size_t i = 0, j = 0; i < old_lines.size() || j < new_lines.size();) {
    const bool has_old = i < old_lines.size();
    if (has_old && j < new_lines.size() && likeness(i, j) > 0 && best(i, j) == best(i + 1, j + 1) + likeness(i, j)) {
      steps += '=';
    } else {
      steps += has_old && best(i, j) == best(i + 1, j) ? '-' : '+';
    }
    i += steps.back() == '+' ? 0 : 1;
    j += steps.back() == '-' ? 0 : 1;
  }
  return steps;
}

std::string Miss::title() const {
  if (got.empty()) return wanted.empty() ? "better order or operands" : "lacks " + wanted;
  return wanted.empty() ? "needless " + got : fmt::format("{} -> {}", got, wanted);
}

std::vector<Miss> find_misses(const Study& study) {
  std::map<std::array<std::string, 4>, std::map<size_t, double>> kinds;
  for (size_t index = 0; index < study.entries.size(); ++index) {
    const store::Function& function = *study.entries[index].function;
    const store::Name& name = study.entries[index].result->name;
    const double saving = cost_by(name.goal, function.original, false) - cost_by(name.goal, function.best, false);
    if (!function.is_changed() || saving <= 0) continue;
    const std::vector<Hunk> hunks = hunks_of(function, name.goal);
    const double whole = std::accumulate(hunks.begin(), hunks.end(), 0.0,
                                         [](double sum, const Hunk& hunk) { return sum + hunk.saving; });
    for (const Hunk& hunk : hunks)
      kinds[{name.goal, name.compiler, distinct(hunk.removed), distinct(hunk.added)}][index] +=
          hunks.size() == 1 ? saving : saving * hunk.saving / whole;
  }
  std::vector<Miss> misses;
  for (const auto& [kind, cases] : kinds) {
    Miss& miss = misses.emplace_back(Miss{.compiler = kind[1], .goal = kind[0], .got = kind[2], .wanted = kind[3]});
    for (const auto& [entry, cost] : cases) {
      miss.cases.push_back({.entry = entry, .cost = cost});
      miss.cost += cost;
    }
    std::ranges::stable_sort(miss.cases, {}, [&](const Miss::Case& one) {
      return study.entries[one.entry].function->original.lines.size();
    });
  }
  std::ranges::stable_sort(
      misses, [](const Miss& a, const Miss& b) { return std::tie(a.goal, a.cost) > std::tie(b.goal, b.cost); });
  return misses;
}

}  // namespace whittle::report
