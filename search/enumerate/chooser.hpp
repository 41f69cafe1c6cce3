#pragma once

#include <absl/container/inlined_vector.h>

#include "lanes/kernels.hpp"
#include "search/enumerate/findings.hpp"
#include "search/enumerate/prefix.hpp"

namespace whittle::search {

/// Completes a prefix with steps that each run under a test: a predicate, or a branch around the step.
///
/// Such steps partition the examples. Each must be right where its test holds and no later one does, and some value of
/// the prefix, the fallback, must be right on the rest. So they are matched by sets of examples, and never tried in
/// combination.
class Chooser {
 public:
  Chooser(const Problem& problem, const Bank& bank, Prefix& prefix) : problem_(problem), bank_(bank), prefix_(prefix) {}

  void reset(unsigned cost_limit, Findings& findings);
  /// To be called when the prefix has lost steps.
  void forget_above(size_t depth) { known_ = std::min(known_, depth + 1); }
  /// The layers below the top one must be explored.
  void finish(size_t guards);

 private:
  using LaneSet = lanes::LaneSet;
  /// Examples of the bank, row by row.
  using Examples = absl::InlinedVector<LaneSet, 16>;

  /// What the moves of one layer do on the screen.
  struct LayerResults {
    std::vector<LaneSet> holds;     ///< For each test. It is empty until it is needed.
    std::vector<LaneSet> is_right;  ///< For each row of a step.
  };
  struct Choice {
    const Move* test;
    const Move* step;
  };
  /// A step that could be one of those under a test.
  struct Arm {
    const Move* step;
    LaneSet is_right;
  };
  struct Fallback {
    ValueId value;
    LaneSet is_right;
  };

  void evaluate_steps();
  void evaluate_tests();
  void find_arms(size_t guards);
  /// Chooses the `guards` steps that come before those chosen so far, for the examples that are still `open`.
  void cover(const Examples& open, size_t guards, unsigned cost);
  void cover_with(const Move& test, LaneSet holds, const Examples& open, size_t guards, unsigned cost);
  bool is_right_on(const Row* values, const Examples& examples) const;
  void emit(ValueId fallback);

  const Problem& problem_;
  const Bank& bank_;
  Prefix& prefix_;
  unsigned cost_limit_ = 0;
  Findings* findings_ = nullptr;
  size_t target_ = 0;
  std::vector<LayerResults> layer_results_;
  size_t known_ = 0;  ///< How many of `layer_results_` are valid for the current prefix.
  std::vector<Fallback> fallbacks_;
  std::vector<Arm> arms_;
  std::vector<Choice> chosen_;  ///< The last step first.
};

}  // namespace whittle::search
