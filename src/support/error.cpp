#include "support/error.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace whittle {
namespace {

/// Edit distance in which swapping two neighbours is one edit.
size_t distance(std::string_view a, std::string_view b) {
  std::vector table(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      size_t& best = table[i][j];
      best = i + j;
      if (i == 0 || j == 0) continue;
      best = std::min({table[i - 1][j] + 1, table[i][j - 1] + 1, table[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        best = std::min(best, table[i - 2][j - 2] + 1);
      }
    }
  }
  return table.back().back();
}

}  // namespace

std::string located(const Location& where, std::string_view text) {
  if (where.file.empty()) return std::string(text);
  if (where.line == 0) return fmt::format("{}: {}", where.file, text);
  return fmt::format("{}:{}: {}", where.file, where.line, text);
}

std::string unknown_name(std::string_view kind, std::string_view name, const std::vector<std::string>& valid) {
  constexpr size_t kLongestName = 80;
  name = name.substr(0, kLongestName);
  const std::string folded = lower(name);
  const std::string* nearest = nullptr;
  // Of names equally far away, the one that starts like the slip is the likelier.
  std::pair<size_t, ptrdiff_t> best{std::max<size_t>(2, (name.size() / 2) + 1), 0};
  for (const std::string& candidate : valid) {
    const std::pair score{distance(folded, lower(candidate)),
                          folded.begin() - std::ranges::mismatch(folded, candidate).in1};
    if (score < best) {
      best = score;
      nearest = &candidate;
    }
  }
  std::string message = fmt::format("unknown {} '{}'", kind, name);
  if (nearest != nullptr) message += fmt::format("; did you mean '{}'?", *nearest);
  return message;
}

}  // namespace whittle
