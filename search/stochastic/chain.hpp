#pragma once

#include "search/stochastic/planner.hpp"
#include "search/stochastic/rewriter.hpp"

namespace whittle::search::inline WHITTLE_LANES::stochastic {

/// A Markov chain over candidates that are right on the bank. Each move recomputes one value in another way, at a
/// lower, equal or occasionally slightly higher energy. Energy is the cost of the operations plus the `Planner`'s
/// overhead.
class Chain {
 public:
  Chain(const Problem& problem, const Repertoire& repertoire, const Bank& bank, uint64_t seed);

  void start_from(const Candidate& candidate);
  /// Whether its current candidate still passes the bank, which may have grown.
  bool is_sound();
  /// Makes moves for about `work`, and returns the work spent.
  uint64_t run(uint64_t work, const Deadline& deadline);

  std::vector<Find> finds;       ///< Some of the best candidates of the last run.
  unsigned best = 0;             ///< The least energy since the start.
  uint64_t work_since_best = 0;  ///< The work since that was first reached.

 private:
  unsigned energy_of(const Draft& draft) { return draft.cost() + planner_.plan(draft).overhead; }
  void move();
  /// Takes one of the rewrites of a value of `trial`, if any is right and its energy is at most `most`.
  void choose(const Draft& trial, ValueId target, std::vector<Rewrite>& rewrites, unsigned most);
  void note();

  ChainContext context_;
  Rewriter rewriter_;
  Planner planner_;
  bool may_branch_;     ///< Whether it makes new branches. They are a dead end as often as not.
  size_t uphill_odds_;  ///< One move in so many may go uphill.
  /// The current candidate between runs. During a run, it owns the variants that the draft started with.
  std::optional<Candidate> start_;
  Draft draft_;
  unsigned energy_ = 0;
  bool is_shown_ = false;
  std::array<uint64_t, 8> recent_{};  ///< The hashes of the last drafts, which it does not go back to.
  size_t moves_ = 0;
  std::vector<Draft> kept_;
  size_t ties_ = 0;
};

}  // namespace whittle::search::inline WHITTLE_LANES::stochastic
