#pragma once

#include <span>
#include <string>

#include "search/problem.hpp"

namespace whittle::search {

/// Where the handing out of a shape's tasks has got to.
struct Cursor {
  size_t depth = 0;  ///< How many steps the path of each task has. It is fewer than the prefixes have.
  size_t moves_per_task = 1;
  std::vector<uint32_t> path{};
  uint32_t next = 0;  ///< The next move to try after `path`.
  bool is_done = false;
  double share = 0;  ///< Roughly how much has been handed out.
};

/// One enumeration of the candidates of a shape.
struct Pass {
  Cursor cursor;
  bool wants_ties = false;
  bool is_split = false;      ///< Whether it covers only the share of one shard.
  size_t round = 0;           ///< The number of tasks to take next. Zero if the pass has not started.
  bool is_truncated = false;  ///< Whether candidates were left out.
  bool learnt = false;        ///< Whether its counterexamples made the bank grow.
  bool is_stale = false;      ///< Whether any stage's counterexamples did so during this pass.
  size_t survivors = 0;       ///< Candidates that were not shown to be wrong.
  uint64_t work = 0;
};

/// How far the search of one space has come.
struct StageProgress {
  size_t steps = 0;        ///< Those of its present shape.
  size_t empty_below = 0;  ///< Lengths below this are exhausted, and hold no right candidate.
  double trust = 1;        ///< Actual work divided by forecast work, for an earlier shape.
  uint64_t spent = 0;      ///< On this shape.
  Pass pass{};
};

/// All that it takes to go on with a search. It suits only the same problem, vocabulary and options.
struct Checkpoint {
  struct Find {
    std::string candidate;  ///< As `write_candidate` has it.
    /// If it is from a split pass, the key that sorts it as a search in one piece would have come to it: whether that
    /// prunes it, its stage, and its first two moves.
    std::vector<uint32_t> place;
  };

  std::vector<StageProgress> stages;  ///< Empty before the search has started.
  std::vector<Example> counterexamples;
  std::vector<Find> finds;  ///< The candidates that the judge has ruled right.
  bool has_ties = false;
};

/// The checkpoint of a whole search, from those of all its shards: what any has found, and what all have exhausted.
Checkpoint merged(std::span<const Checkpoint> shards);

}  // namespace whittle::search
