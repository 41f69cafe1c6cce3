#pragma once

#include "search/stochastic/reach.hpp"

namespace whittle::search::inline WHITTLE_LANES::stochastic {

/// Another way to make a value: with up to two new steps, over values that a draft has.
struct Rewrite {
  Step first{};  ///< Without a variant if there is no such step.
  size_t first_output = 0;
  Step last{};
  size_t output = 0;  ///< Of the last step. If there is none, this is the value itself.
  unsigned cost = 0;  ///< Of the whole draft, afterwards.

  /// Appends the steps to a draft, and gives the value.
  ValueId apply(Draft& draft) const;
};

/// Finds ways to make a value anew, of which only some bits of some examples matter.
///
/// It meets in the middle: the values of sampled first steps are joined with the inputs that sampled last steps need. A
/// rewrite is only likely to be right on the screen, so the caller must check it.
class Rewriter {
 public:
  struct Goal {
    Kind kind = 0;
    Row value;
    Row mask;
    StepSet kept = 0;        ///< The steps that are paid for in any case.
    unsigned most_cost = 0;  ///< Of the whole draft.
    bool may_guard = false;
  };

  explicit Rewriter(ChainContext& context)
      : context_(context), random_(context.random), runner_(context.runner), reach_(context) {}

  /// `Runner::show` must have evaluated the draft.
  std::vector<Rewrite>& find(const Draft& draft, Window& window, const Goal& goal);

 private:
  void sample_steps();
  void sample_tests();
  void add_variant(const Variant* variant);

  void find_values();
  void find_single_steps();
  void find_pairs();
  void join_exact_needs();
  void scan(size_t need);
  void solve_last_step(const Operation& operation);
  void solve_first_step(const Operation& operation);
  void find_guarded_steps();
  void find_guarded_steps(size_t test, ValueId otherwise);

  /// Calls `found` with a few rows of the steps at hand that have these bits, until it says that it has enough.
  template <typename Found>
  void each_match(const Row& value, const Row& mask, Kind kind, Found found);
  /// Calls `found` with the index of each row for which an immediate gives the bits, and with the variant.
  template <typename Found>
  void solve(const Operation& operation, lanes::Source inputs, lanes::Source values, lanes::Source masks, size_t count,
             Found found);
  /// Calls `found` with each step over the window whose immediate can be chosen to give the bits.
  template <typename Found>
  void solve_over_window(const Operation& operation, const Row& value, const Row& mask, Found found);

  /// Whether a first step would only repeat a value that is at hand, or the goal itself.
  bool is_needless(const Row& row, Kind kind) const;
  bool offer_pair(size_t made, const Step& last, size_t output);
  /// Keeps a rewrite if it is cheap enough, and says whether it was.
  bool offer(Rewrite rewrite);

  ChainContext& context_;
  term::Random& random_;
  Runner& runner_;
  Reach reach_;
  const Draft* draft_ = nullptr;
  Window* window_ = nullptr;
  Goal goal_;
  unsigned spare_ = 0;  ///< The cost that is left for what is not kept.
  std::vector<const Variant*> variants_;
  std::vector<size_t> exact_;  ///< The needs that fix every bit.
  std::vector<size_t> telling_;
  std::vector<size_t> vague_;
  std::vector<Hash> hashes_;
  std::vector<Rewrite> found_;
};

}  // namespace whittle::search::inline WHITTLE_LANES::stochastic
