#pragma once

#include <string>

#include "search/checkpoint.hpp"
#include "search/space.hpp"
#include "support/deadline.hpp"

namespace whittle::search {

struct Progress {
  size_t length = 0;
  size_t stage = 0;  ///< Counted from one, narrowest first.
  size_t stages = 0;
  double share = 0;
};

/// One of several processes that share a search. All search the shorter lengths, which take little time, and each its
/// own share of the greatest.
struct Shard {
  size_t number = 1;  ///< Counted from one. Zero for the process that merges the others' results, which has no share.
  size_t count = 1;
  double least_work = 3e8;  ///< A shape with less is not worth splitting.
};

struct Options {
  size_t max_length = 8;
  /// If set, the only immediates: there is then one stage, and nothing is solved for.
  std::optional<std::vector<Word>> constants;
  /// Whether to leave out the stage that tries every small immediate, which only a budget can bound.
  bool is_bounded = false;
  /// Whether to look for every candidate that ties with the best.
  bool wants_ties = false;
  /// Whether a step may be put under a branch.
  bool may_branch = true;
  /// Whether a lower bound is wanted as much as code. Then the widest space soon goes first, if the budget is enough to
  /// finish its present length.
  bool wants_bounds = false;
  /// With `wants_bounds`: the search stops after this share of the budget, so that the caller can try another method
  /// and then resume. It runs on while the rest of the budget is enough to finish a length of the widest space.
  double pauses_at = 1;
  std::optional<Shard> shard;
  /// Work is counted, not timed, so it is the same on every machine. A unit takes about a nanosecond.
  uint64_t work = UINT64_MAX;
  size_t max_bytes = size_t{2} << 30;
  Deadline deadline;
  std::function<void(const Progress&)> on_progress;
  std::function<void(const Checkpoint&)> on_checkpoint;  ///< Called after each round.
};

/// A space in which no candidate of up to `length` steps, within the judge's cost limit, is right.
struct Exhausted {
  std::vector<std::string> mnemonics;
  std::vector<Word> constants;
  bool has_all_small_immediates = false;
  size_t length = 0;
  /// By the goal, the least that the operations of a right candidate in the space can cost together, however long it
  /// is.
  size_t least_cost = 0;
};

struct Summary {
  std::vector<Exhausted> exhausted;  ///< Each is wider, but shorter, than the one before.
  uint64_t work = 0;
  bool is_cut_short = false;  ///< Whether the budget ended the search.
  bool is_narrowed = false;   ///< Whether a stage was left out to stay within the memory limit.
  bool is_slowed = false;     ///< Whether threads were left idle to stay within it.
};

/// Enumerates candidates and submits them to `judge`, shortest first, in spaces that widen by stages.
///
/// Threads share out each round's candidates. Between rounds, the finds are judged in order and their counterexamples
/// become examples. So the outcome depends on the work allowed, but not on the number of threads.
///
/// With a `checkpoint`, it goes on from there, and leaves in it where it has stopped. The judge sees its finds again.
Summary search(const Problem& problem, const Vocabulary& vocabulary, Judge& judge, const Options& options,
               Checkpoint* checkpoint = nullptr);

template <unsigned LaneBits>
using SearchInLanes = Summary(lanes::Width<LaneBits>, const Problem&, const Vocabulary&, Judge&, const Options&,
                              Checkpoint*);
SearchInLanes<32> search;
SearchInLanes<64> search;

}  // namespace whittle::search
