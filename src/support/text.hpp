#pragma once

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace whittle {

inline std::string lower(std::string_view text) { return absl::AsciiStrToLower(std::string(text)); }

inline std::string_view trim(std::string_view text) {
  const absl::string_view trimmed = absl::StripAsciiWhitespace({text.data(), text.size()});
  return {trimmed.data(), trimmed.size()};
}

/// The non-empty pieces of `text` between any of `separators`.
inline std::vector<std::string> split(std::string_view text, const char* separators) {
  return absl::StrSplit(std::string(text), absl::ByAnyChar(separators), absl::SkipEmpty());
}

inline bool is_space(char c) { return absl::ascii_isspace(static_cast<unsigned char>(c)); }
inline bool is_digit(char c) { return absl::ascii_isdigit(static_cast<unsigned char>(c)); }
inline bool is_word(char c) { return absl::ascii_isalnum(static_cast<unsigned char>(c)) || c == '_'; }

/// The longest start of `text` whose characters all pass `test`.
template <typename Test>
std::string_view leading(std::string_view text, Test test) {
  return text.substr(0, static_cast<size_t>(std::ranges::find_if_not(text, test) - text.begin()));
}

/// Editors may put a UTF-8 byte-order mark before the first line.
inline std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.starts_with(kMark) ? text.substr(kMark.size()) : text;
}

template <typename Range, typename Value>
bool contains(const Range& range, const Value& value) {
  return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

}  // namespace whittle
