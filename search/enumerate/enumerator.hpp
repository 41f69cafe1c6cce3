#pragma once

#include "search/enumerate/chooser.hpp"
#include "search/enumerate/finisher.hpp"
#include "search/enumerate/prefilter.hpp"
#include "search/enumerate/search.hpp"
#include "search/rows.hpp"

namespace whittle::search::inline WHITTLE_LANES {

/// What a round of tasks looks for.
struct RoundOptions {
  Shape shape;
  unsigned cost_limit = 0;
  bool wants_ties = false;       ///< Whether to take every way to make a value, and not just the first.
  std::optional<Shard> shard{};  ///< If set, only its share of the prefixes is taken.
};

/// A piece of the candidates of one shape: those that start with `path` and then one move from `first` to `last - 1`.
/// Candidates that have no prefix are one task.
struct Task {
  std::vector<uint32_t> path;
  uint32_t first = 0;
  uint32_t last = 0;
};

/// One thread's depth-first enumeration of a space.
///
/// Each set of steps is visited in one order only, that of rising move numbers. A step is pruned if it adds no new
/// value, or if an earlier move that costs no more gives the same value. Values are compared only on the bank of
/// examples. That loses nothing once every candidate that passes the bank is right: had a solution used a pruned step,
/// the candidate with the other value in its place would have passed and been refuted, and its counterexample would
/// tell the two values apart. But that candidate may be in another shard's share, and so a shard prunes a step for an
/// earlier move only if their terms are the same. It may therefore find code with `(2x + 1) >> 31` where a search in
/// one piece has `2x >> 31`. The merge takes such finds last.
class Enumerator {
 public:
  Enumerator(const Problem& problem, const Space& space, const Bank& bank);

  /// What it finds, and the work that it counts, depend on nothing but the arguments and the bank.
  Findings run(const Task& task, const RoundOptions& round_options, const Deadline& deadline);

  size_t bytes() const { return prefix_.bytes() + prefilter_.bytes(); }

  /// Hands out the next `count` tasks of a shape, or all that are left.
  std::vector<Task> take_tasks(Cursor& cursor, const RoundOptions& round_options, size_t count);

 private:
  void start(const RoundOptions& round_options, const std::vector<uint32_t>& path);
  /// Goes through all candidates that go on with one of these moves.
  void enumerate(size_t first, size_t last);
  Allowance allowance() const;
  /// Whether the prefix, with a move as its next step, can be in the share of this shard.
  bool is_in_share(size_t move) const;
  /// Pushes a move as the next step of the prefix. Returns false if it is pruned.
  bool enter(size_t move);
  /// The first move that may follow the one that was just entered.
  size_t first_after(size_t move) const { return round_options_.shape.is_chain ? prefix_.top().first_move : move + 1; }
  void finish();
  /// Sets `is_only_in_shard` for the finds from `first` on, which all have the present prefix.
  void mark_finds(size_t first);
  void push(size_t move);
  void leave();

  const Space& space_;
  Prefix prefix_;
  Finisher finisher_;
  Chooser chooser_;
  Prefilter prefilter_;
  RoundOptions round_options_;
  Findings findings_;
  std::vector<size_t> moves_;  ///< The number of each step of the prefix.
};

}  // namespace whittle::search::inline WHITTLE_LANES
