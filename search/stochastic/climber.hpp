#pragma once

#include "search/stochastic/planner.hpp"
#include "search/stochastic/rewriter.hpp"

namespace whittle::search::stochastic {

/// Looks for a first right candidate, where there is no seed: by a Metropolis walk over wrong ones, whose energy is the
/// share of wrong bits. Each move takes the best of some hundred steps, and the last two steps are left to a join.
class Climber {
 public:
  Climber(const Problem& problem, const Repertoire& repertoire, const Bank& bank, uint64_t seed);

  /// Whether a problem is one that it can work on: it has one result, which is an ordinary value.
  static bool suits(const Problem& problem, const Repertoire& repertoire);
  /// Walks on, and gives the work spent.
  uint64_t walk(uint64_t work, const Deadline& deadline);

  std::optional<Find> find;

 private:
  void restart();
  void move();
  /// The row of `reach_` that does best on the screen in place of a value.
  std::optional<size_t> best_step(ValueId target);
  void try_to_finish();
  int64_t energy_of(const Draft& draft);

  Kit kit_;
  Rewriter rewriter_;
  Reach reach_;
  Planner planner_;
  Draft draft_;
  int64_t energy_ = 0;
  int64_t temperature_ = 0;
  int64_t best_ = 0;
  size_t patience_ = 0;  ///< The moves left before it starts again, unless it gets further.
};

}  // namespace whittle::search::stochastic
