#pragma once

#include "search/enumerate/findings.hpp"
#include "search/enumerate/needs.hpp"
#include "search/enumerate/sieve.hpp"

namespace whittle::search::inline WHITTLE_LANES {

/// Completes a prefix with its last one or two steps, without trying all pairs of them.
///
/// Inverting each possible last step gives a *need*: bits that the step before must produce. If the last step is `t ^
/// x`, then t must be `target ^ x`, an exact need. If it is `t & x`, only the bits of t where x is set are fixed, a
/// partial need. Exact needs are hash-joined with the values that one step can compute. Partial ones are scanned for,
/// and the last step is then run on each match. Most last steps prove impossible and are dropped at once.
///
/// A second-last step that reads the prefix's newest step is tried only if it also reads every other step that nothing
/// reads yet. Take `p = x + 1; a = y << 2; b = a ^ x; return b - p`. The prefix `p, a` does not try `b`, which leaves
/// `p` to the last step. That loses nothing, since the prefix `a, b` finds the same code with `p` as its second-last
/// step. In general the steps of a prefix are in order of their depth in the dataflow, so `b`, which is deeper than all
/// others, ends the prefix that lacks `p`, and `p` does not read it.
class Finisher {
 public:
  Finisher(const Problem& problem, const Space& space, const Bank& bank, Prefix& prefix);

  void reset(unsigned cost_limit, Findings& findings);
  /// To be called when the prefix has lost steps.
  void forget_above(size_t depth);

  void finish_in_one();
  /// The layers below the top one must be explored and indexed.
  void finish_in_two();
  /// Records the prefix as a finding if it gives all targets and has no unused step.
  bool collect();

  /// The needs of the prefix as it stands.
  const Needs& needs_of(const Target& target);

 private:
  /// How many values it takes at least to give the missing targets.
  size_t values_missing() const;
  /// The moves of the top layer that read all of these values, evaluated.
  Layer& steps_reading(uint64_t values);
  void join_exact(const Needs& needs, size_t first_new, Layer& top);
  void scan_all(const Needs::List& needs, size_t first, Layer& layer, uint64_t flags, Layer* reading_flags,
                const Target& target);
  void join(const Target& target, bool only_new);
  template <typename Found>
  void each_match(Layer& layer, const Row& value, const Row& mask, Kind kind, Found found);
  void scan(const Needs::List& needs, size_t need, Layer& layer, const Target& target);
  /// Tries the items of `columns` that are in `items_` with a last step, on the screen.
  void try_items(const Columns& columns, Layer& layer, const Layer::Backward::Entry& last, const Target& target);
  void solve_last(Layer& layer, const Target& target);
  void solve_first(const Needs::List& needs, bool only_new);
  /// Solves an operation on `input`, if it takes one, for each need from `first` on.
  void solve_with(const Operation& operation, ValueId input, const Needs::List& needs, size_t first);
  /// Calls `found` with each move whose solved immediate gives a target.
  template <typename Found>
  void solve_for(const Target& target, Found found);
  template <typename Found>
  void solve(const Operation& operation, std::span<const lanes::Source> sources, size_t count, bool is_exact,
             Found found);
  void take_targets_in_turn();

  /// Tries `first`, and then `last` with these outputs of `first` as its unknowns.
  void try_pair(const Move& first, const Reach* made, std::span<const size_t> outputs, Move last);
  void try_pair(const Reach& first, const Move& last) {
    try_pair(first.move(), &first, std::array{first.output()}, last);
  }
  bool is_needless(const Reach& first, const Move& last);
  void try_last(const Move& last);
  bool is_affordable(size_t cost) const { return prefix_.top().cost + cost <= cost_limit_; }

  const Problem& problem_;
  const Space& space_;
  const Bank& bank_;
  Prefix& prefix_;
  unsigned cost_limit_ = 0;
  std::vector<unsigned> alike_;  ///< For each target, a bit for each earlier one that the same value could give.
  Findings* findings_ = nullptr;
  std::vector<Needs> needs_;
  std::vector<std::pair<Variant, std::array<ValueId, kMaxInputs>>> shortcuts_;
  lanes::Batch batch_;
  Sieve sieve_;
  /// The columns of the latest scan, which mostly serve the next too, and what they were chosen by.
  Columns* columns_ = nullptr;
  std::tuple<const Layer*, uint64_t, const Pattern*, lanes::PairSet> columns_key_;
  std::vector<size_t> items_;
  std::vector<Row> copies_;  ///< Of some rows of a layer, for a sweep to run over.
};

}  // namespace whittle::search::inline WHITTLE_LANES
