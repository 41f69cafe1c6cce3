#pragma once

#include <map>
#include <set>

#include "search/stochastic/chain.hpp"

namespace whittle::search::inline WHITTLE_LANES::stochastic {

/// The queue of candidates that wait for the `Judge`. A proof can take as long as thousands of moves, so only a few are
/// submitted.
class PendingFinds {
 public:
  PendingFinds(const Problem& problem, const Repertoire& repertoire, Bank& bank, Judge& judge, const Options& options);

  /// The find for a candidate, if it is right on the bank and not too long.
  std::optional<Find> examine(const Candidate& candidate);
  void add(Find find);
  /// Submits finds to the judge, as far as the search work so far, `search_work`, justifies the cost of proofs.
  void submit_some(uint64_t search_work);
  /// Submits the likely gains that are left. That may go a little past the budget, or the last rounds would be lost.
  void submit_rest(uint64_t search_work);

  /// The best find that was proved, or that waits and is likely to gain.
  const Find* best() const;

  uint64_t work = 0;

 private:
  bool is_gain(const Find& find) const;
  void sort();
  void judge(const Find& find);
  void learn(const Candidate& refuted, const Example& counterexample);

  const Problem& problem_;
  const Repertoire& repertoire_;
  Bank& bank_;
  Judge& judge_;
  const Options& options_;
  Runner runner_;
  Planner planner_;
  term::Random random_{0};
  std::vector<Find> waiting_;
  std::optional<Find> proved_;
  std::set<uint64_t> judged_;
  std::map<unsigned, unsigned> undecided_;  ///< By energy, how many likely gains the judge left undecided.
  /// After a long proof ends undecided, finds of at least this energy come first: a modest gain is better than none.
  unsigned preferred_energy_ = 0;
  unsigned record_ = UINT32_MAX;  ///< The least energy of any find.
  std::optional<uint64_t> search_work_at_record_;
  uint64_t proof_work_ = 40'000'000;  ///< The work of the last proof of a gain.
  uint64_t lost_work_ = 0;            ///< The work of rulings that brought no gain.
};

}  // namespace whittle::search::inline WHITTLE_LANES::stochastic
