#include "export/wrap.hpp"

#include <fmt/format.h>

#include <optional>

#include "support/text.hpp"

namespace whittle::exporter {
namespace {

constexpr size_t kDeepestIndent = 60;

/// How good a place it is for a break before the text that follows a space. Lower is better.
int rank_of_break(std::string_view before, std::string_view after) {
  if (before.ends_with(',') || after.starts_with("||") || after.starts_with("? ") || after.starts_with(": ")) return 0;
  if (after.starts_with("&&")) return 1;
  if (contains(std::string_view("=!<>+-*&|^"), after[0]) && after.find(' ') <= 2) return 2;
  // In C, what stands before a parenthesis is called. In RTL that is the code, and its first operand stays with it.
  return after[0] == '(' && before.ends_with(')') ? 2 : 100;
}

struct Break {
  int rank = 0;
  size_t place = 0;
  std::vector<size_t> opens;
};

/// `opens` has the column after each parenthesis that is open, and is brought up to the end of the line.
std::optional<Break> best_break(std::string_view line, std::vector<size_t>& opens) {
  std::optional<Break> best;
  const size_t margin = leading(line, is_space).size();
  for (size_t i = margin; i < line.size(); ++i) {
    if (line[i] == '(' || line[i] == '[') opens.push_back(i + 1);
    if ((line[i] == ')' || line[i] == ']') && !opens.empty()) opens.pop_back();
    if (line[i] != ' ' || i > kLongestLine || i + 1 == line.size() || i < margin + 8) continue;
    const int rank = rank_of_break(line.substr(0, i), line.substr(i + 1)) + (4 * static_cast<int>(opens.size()));
    if (!best || rank <= best->rank) best = {.rank = rank, .place = i, .opens = opens};
  }
  return best;
}

/// Parentheses stay open from line to line.
void wrap_line(std::string line, std::vector<size_t>& opens, std::string& text) {
  const size_t least_indent = leading(line, is_space).size() + 2;
  while (true) {
    const std::optional<Break> best = best_break(line, opens);
    if (line.size() <= kLongestLine || !best) break;
    opens = best->opens;
    text += line.substr(0, best->place) + '\n';
    const bool is_operand = line[best->place + 1] == '(' && line[best->place - 1] == ')';
    const size_t indent = std::max(least_indent, opens.empty() ? 0 : opens.back() + (is_operand ? 1 : 0));
    line = std::string(std::min(indent, kDeepestIndent), ' ') + line.substr(best->place + 1);
  }
  text += line + '\n';
}

}  // namespace

std::string wrapped_code(std::string_view text) {
  std::string wrapped;
  std::vector<size_t> opens;
  for (std::string& line : std::vector<std::string>(absl::StrSplit(std::string(text), '\n')))
    wrap_line(std::move(line), opens, wrapped);
  wrapped.pop_back();
  return wrapped;
}

std::string wrapped_comment(std::string_view mark, std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return absl::ascii_iscntrl(c); }, ' ');
  const std::string indent(leading(text, is_space).size() + 2, ' ');
  const size_t room = kLongestLine - mark.size() - 1;
  std::string comment;
  while (text.size() > room) {
    const size_t semicolon = text.rfind("; ", room - 1);
    const size_t space = semicolon == std::string::npos ? text.rfind(' ', room) : semicolon + 1;
    const size_t end = space == std::string::npos || space <= indent.size() ? room : space;
    comment += fmt::format("{} {}\n", mark, text.substr(0, end));
    text = fmt::format("{}{}", indent, trim(text.substr(end)));
  }
  return comment + fmt::format("{} {}\n", mark, text);
}

}  // namespace whittle::exporter
