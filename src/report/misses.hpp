#pragma once

#include "report/study.hpp"

namespace whittle::report {

/// Lines up two listings: '=' takes a line from each, with the same mnemonic; '-' one of the old; '+' one of the new.
std::string align(const std::vector<store::Line>& old_lines, const std::vector<store::Line>& new_lines);

/// A kind of rewrite that a compiler keeps missing.
struct Miss {
  struct Case {
    size_t entry = 0;
    double cost = 0;  ///< Its share of what the function's rewrite saves, by the goal and as modelled.
  };

  std::string compiler;
  std::string goal;
  /// The mnemonics that go, and those that come. With neither, only the order or the operands change.
  std::string got;
  std::string wanted;
  double cost = 0;
  std::vector<Case> cases;  ///< The shortest function first, since that is the best example.

  std::string title() const;
};

/// By goal, and then the costliest first.
std::vector<Miss> find_misses(const Study& study);

}  // namespace whittle::report
