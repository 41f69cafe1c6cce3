#pragma once

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <cmath>

#include "support/text.hpp"

/// Figures and users' text, as all forms of a report write them.
namespace whittle::report {

/// With at most two decimals.
inline std::string figure(double value) { return fmt::format("{}", std::round(value * 100) / 100); }

/// For example, "1 byte" or "2 bytes".
template <typename Number>
std::string counted(Number count, std::string_view noun) {
  return fmt::format("{} {}{}", figure(static_cast<double>(count)), noun, count == 1 ? "" : "s");
}

/// The text on one line, without control characters.
inline std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return absl::ascii_iscntrl(c); }, ' ');
  return text;
}

inline std::string as_markdown_text(const std::string& text) {
  std::string escaped;
  for (const char c : printable(text)) {
    if (contains(std::string_view("\\`*_[]|~$!"), c)) escaped += '\\';
    escaped += c;
  }
  return absl::StrReplaceAll(escaped, {{"&", "&amp;"}, {"<", "&lt;"}});
}

}  // namespace whittle::report
