#include "report/alignment.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <span>

#include "report/table.hpp"
#include "support/text.hpp"

namespace whittle::report {
namespace {

/// The operands in which two lines with the same mnemonic differ, if they have as many.
std::string changed_operands(const std::string& old_line, const std::string& new_line) {
  constexpr const char* kBetweenOperands = " ,()[]{}";
  const std::vector<std::string> olds = split(old_line, kBetweenOperands);
  const std::vector<std::string> news = split(new_line, kBetweenOperands);
  std::vector<std::string> changes;
  for (size_t i = 1; olds.size() == news.size() && i < olds.size(); ++i) {
    std::string change = fmt::format("{} -> {}", olds[i], news[i]);
    if (olds[i] != news[i] && !contains(changes, change)) changes.push_back(std::move(change));
  }
  return fmt::to_string(fmt::join(changes, ", "));
}

Table only_changes(const Table& rows) {
  constexpr size_t kNeighbours = 2;
  const auto is_shown = [&](size_t row) {
    const size_t first = row - std::min(row, kNeighbours);
    const auto near = std::span(rows).subspan(first, std::min(rows.size(), row + kNeighbours + 1) - first);
    return std::ranges::any_of(near, [](const std::vector<std::string>& cells) { return !cells[1].empty(); });
  };
  Table shown;
  for (size_t row = 0; row < rows.size();) {
    size_t end = row;
    while (end < rows.size() && !is_shown(end)) ++end;
    if (end - row > 1) {
      shown.push_back({fmt::format("... {} lines stay", end - row), "", "", ""});
      row = end;
    } else {
      shown.push_back(rows[row++]);
    }
  }
  return shown;
}

}  // namespace

std::string_view mnemonic_in(std::string_view line) {
  return line.ends_with(':') ? ":" : line.substr(0, line.find(' '));
}

std::string align(const std::vector<std::string>& old_lines, const std::vector<std::string>& new_lines) {
  constexpr size_t kLargestTable = size_t{1} << 26;
  const size_t width = new_lines.size() + 1;
  if (old_lines.size() * width > kLargestTable)
    return std::string(old_lines.size(), '-') + std::string(new_lines.size(), '+');
  const auto likeness = [&](size_t i, size_t j) {
    if (old_lines[i] == new_lines[j]) return 3;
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

std::string align(const store::Code& old_code, const store::Code& new_code) {
  return align(old_code.texts(), new_code.texts());
}

Table side_by_side(const std::vector<std::string>& old_lines, const std::vector<std::string>& new_lines) {
  constexpr size_t kLongestWhole = 24;
  Table rows;
  auto old_line = old_lines.begin();
  auto new_line = new_lines.begin();
  size_t unpaired = 0;  // The first row whose old line goes, and has no new line beside it yet.
  for (const char step : align(old_lines, new_lines)) {
    if (step == '=') {
      rows.push_back({*old_line, *old_line == *new_line ? "" : "|", *new_line, changed_operands(*old_line, *new_line)});
      ++old_line;
      ++new_line;
      unpaired = rows.size();
    } else if (step == '-') {
      rows.push_back({*old_line++, "<", "", ""});
    } else {
      if (unpaired == rows.size()) rows.emplace_back(4);
      rows[unpaired][1] = rows[unpaired][0].empty() ? ">" : "|";
      rows[unpaired++][2] = *new_line++;
    }
  }
  return rows.size() > kLongestWhole ? only_changes(rows) : rows;
}

}  // namespace whittle::report
