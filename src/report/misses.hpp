#pragma once

#include "report/causes.hpp"
#include "report/study.hpp"

namespace whittle::report {

/// A missed optimization of one compiler, with all places where it has one cause.
struct Miss {
  struct Case {
    size_t entry = 0;
    double cost = 0;   ///< Its share of what the function's rewrite saves, by the goal and as modelled.
    store::Gain gain;  ///< The first in that function.

    /// The mnemonics that go, and those that come.
    std::string got() const;
    std::string wanted() const;
  };

  Cause cause;
  std::string title;  ///< That of its cause, unless the compiler lacks an instruction.
  std::string compiler;
  std::string goal;
  double cost = 0;
  std::vector<Case> cases{};  ///< The best example first: the one that saves the most for the length of its function.
  std::string report{};       ///< On its reduced test, if one has been made.
  std::string folder{};       ///< The name of that test's folder.

  /// The title, with the pattern or the pass that tells it from others of that title.
  std::string heading() const;
};

/// By goal, and then the costliest first.
std::vector<Miss> find_misses(const Study& study);

}  // namespace whittle::report
