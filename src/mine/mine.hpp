#pragma once

#include "mine/corpus.hpp"
#include "sim/cost.hpp"

namespace whittle::mine {

struct Options {
  sim::Goal goal = sim::Goal::Speed;
  size_t most_windows = 3000;  ///< Of each length.
  uint64_t work = 5'000'000;   ///< For the search in each.
  int least_hits = 1;
  bool keeps_specific = false;  ///< Whether to keep the rules for which `rules::has_specific_number` holds.
  Deadline deadline{};
};

/// Statistics of a mining run.
struct Tally {
  int searched = 0;          ///< Windows.
  int rewrites = 0;          ///< Those found, and those that were known, that no earlier rule made.
  int with_constants = 0;    ///< The rewrites whose old code has an immediate.
  int beyond_constants = 0;  ///< Those of them that led to a rule with a symbolic constant.
  int rules = 0;             ///< Before subsumed and rare rules were dropped.
  int specific = 0;          ///< Those of them that were dropped for their numbers.
};

struct Mined {
  rules::RuleSet rule_set;  ///< Those that save the most come first.
  Tally tally{};
};

/// Without a deadline, the outcome does not depend on the number of threads.
Mined mine(const Corpus& corpus, const Options& options);

}  // namespace whittle::mine
