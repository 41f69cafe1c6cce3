#pragma once

#include <fmt/format.h>

#include <set>
#include <string>
#include <tuple>

#include "support/error.hpp"

namespace whittle::batch {

/// A string of a job file, with its place.
struct Item {
  std::string text;
  Location where;
};

/// Collects the errors in a job file, so that all can be reported at once.
class Mistakes {
 public:
  void add(const Location& where, std::string text) { found_.emplace(where.file, where.line, std::move(text)); }

  /// Runs `action` and returns whether it succeeded. An `InputError` from it is recorded at `where`.
  template <typename Action>
  bool attempt(const Location& where, Action action) {
    try {
      action();
      return true;
    } catch (const InputError& error) {
      add(where, error.what());
      return false;
    }
  }

  bool empty() const { return found_.empty(); }

  /// Throws an `InputError` with a line for each, if there are any.
  void raise() const {
    std::vector<std::string> lines;
    lines.reserve(found_.size());
    for (const auto& [file, line, text] : found_) lines.push_back(located({.file = file, .line = line}, text));
    if (!lines.empty()) fail("{}", fmt::join(lines, "\nwhittle: "));
  }

 private:
  std::set<std::tuple<std::string, int, std::string>> found_;
};

}  // namespace whittle::batch
