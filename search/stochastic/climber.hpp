#pragma once

#include "search/stochastic/planner.hpp"
#include "search/stochastic/rewriter.hpp"

namespace whittle::search::inline WHITTLE_LANES::stochastic {

/// Synthesizes a right candidate from scratch, by Metropolis sampling of wrong ones, whose energy is the share of wrong
/// result bits plus a penalty for length. Each move takes the best of some hundred steps, and the `Rewriter` finds the
/// last two.
class Climber {
 public:
  Climber(const Problem& problem, const Repertoire& repertoire, const Bank& bank, uint64_t seed);

  /// Whether a problem is one that it can work on: it has one result, which is an ordinary value.
  static bool suits(const Problem& problem, const Repertoire& repertoire);
  /// Makes moves until it finds a candidate or has done `work`, and returns the work spent.
  uint64_t run(uint64_t work, const Deadline& deadline);

  std::optional<Find> find;

 private:
  void restart();
  void move();
  /// The row of `reach_` that does best on the screen in place of a value.
  std::optional<size_t> best_step(ValueId target);
  void try_to_finish();
  int64_t energy_of(const Draft& draft);

  ChainContext context_;
  Rewriter rewriter_;
  Reach reach_;
  Planner planner_;
  Draft draft_;
  int64_t energy_ = 0;
  int64_t temperature_ = 0;
  int64_t best_ = 0;
  size_t patience_ = 0;  ///< The moves left before it starts again, unless it gets further.
};

}  // namespace whittle::search::inline WHITTLE_LANES::stochastic
