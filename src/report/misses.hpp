#pragma once

#include "report/study.hpp"

namespace whittle::report {

/// Lines up two listings: '=' takes a line from each, with the same mnemonic; '-' one of the old; '+' one of the new.
std::string align(const std::vector<store::Line>& old_lines, const std::vector<store::Line>& new_lines);

/// A kind of missed optimization that recurs in a compiler's code.
struct Miss {
  struct Case {
    size_t entry = 0;
    double cost = 0;  ///< Its share of what the function's rewrite saves, by the goal and as modelled.
    std::string got;  ///< The mnemonics that were removed; `wanted` has those added.
    std::string wanted;
  };

  std::string title;
  std::string compiler;
  std::string goal;
  double cost = 0;
  std::vector<Case> cases{};  ///< The best example first: the one that saves the most for the length of its function.
};

/// By goal, and then the costliest first.
std::vector<Miss> find_misses(const Study& study);

}  // namespace whittle::report
