#pragma once

#include "misses/checker.hpp"
#include "report/misses.hpp"

namespace whittle::misses {

/// A small test of a miss.
struct Found {
  Checker checker;
  Test test;
  const store::Result* result = nullptr;  ///< The one whose compiler and settings it takes.
  std::string_view method;                ///< How it was made, for people.
};

/// Tries these in turn: `earlier`, a test that was made before; the slices of its cases, lifted to C; and its shortest
/// functions, each of which is reduced for `seconds`. Gives nothing if none of them shows the miss.
std::optional<Found> find_test(const report::Study& study, const report::Miss& miss, const std::string& earlier,
                               double seconds);

}  // namespace whittle::misses
