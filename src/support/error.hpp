#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace whittle {

/// A place in a file. Line 0 stands for the whole file.
struct Location {
  std::string file;
  int line = 0;
};

/// "file:line: text", without the parts of `where` that are not known.
std::string located(const Location& where, std::string_view text);

/// Something that the user must correct. The message names the cause; the program exits with status 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Valid input that lies beyond an analysis. The function is left alone, and the message is the reason given.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw InputError(fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
[[noreturn]] void fail_at(const Location& where, fmt::format_string<Args...> format, Args&&... args) {
  throw InputError(located(where, fmt::format(format, std::forward<Args>(args)...)));
}

/// "unknown KIND 'NAME'", followed by the nearest valid name if one is near enough to be a slip.
std::string unknown_name(std::string_view kind, std::string_view name, const std::vector<std::string>& valid);

/// The keys of a map, for `unknown_name`.
template <typename Map>
std::vector<std::string> keys_of(const Map& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) keys.emplace_back(entry.first);
  return keys;
}

}  // namespace whittle
