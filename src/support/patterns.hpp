#pragma once

#include <regex>
#include <string>

namespace whittle {

/// Whether all of `text` matches. A very long text never does, since `std::regex` would overflow the stack on it.
inline bool matches(const std::string& text, const std::regex& pattern) {
  constexpr size_t kLongest = 400;
  return text.size() < kLongest && std::regex_match(text, pattern);
}

}  // namespace whittle
