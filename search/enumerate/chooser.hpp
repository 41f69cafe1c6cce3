#pragma once

#include <absl/container/inlined_vector.h>

#include "search/enumerate/findings.hpp"
#include "search/enumerate/needs.hpp"
#include "search/enumerate/shape.hpp"

namespace whittle::search::inline WHITTLE_LANES {

/// Completes a prefix with steps that each run under a test: a predicate, or a branch around the step.
///
/// Such steps partition the examples. Each must be right where its test holds and no later one does, and some value of
/// the prefix, the fallback, must be right on the rest. So they are matched by sets of examples, and never tried in
/// combination.
class Chooser {
 public:
  Chooser(const Problem& problem, const Bank& bank, Prefix& prefix)
      : problem_(problem), bank_(bank), prefix_(prefix), target_goals_(problem.outputs.size()) {}

  void reset(unsigned cost_limit, Findings& findings);
  /// To be called when the prefix has lost steps.
  void forget_above(size_t depth);

  // One for each `Shape::Guarding`. The layers below the top one must be explored.
  void finish(size_t guards);
  void finish_before_last(size_t guards, const Needs& needs);
  void finish_together();

 private:
  using LaneSet = lanes::LaneSet;
  /// Examples of the bank, row by row.
  using Examples = absl::InlinedVector<LaneSet, 16>;

  /// A step that could be one of those under a test.
  struct Arm {
    const Move* step;
    LaneSet is_right;
  };
  struct Fallback {
    ValueId value;
    LaneSet is_right;
  };
  struct Choice {
    const Move* test;
    const Move* step;
  };
  /// What guarded steps are to give: a target, or the need of a last step that gives it.
  struct Goal {
    const Target* target = nullptr;
    const Layer::Backward::Entry* last = nullptr;
    Row value;
    Row mask;
    std::vector<Row> values;  ///< On the whole bank. Empty until they are needed.
    std::vector<Row> masks;
    std::vector<std::vector<LaneSet>> is_right;  ///< For each row of each layer.
    size_t known = 0;                            ///< For how many layers that is valid.
    std::vector<Fallback> fallbacks;
    std::vector<Arm> arms;

    std::vector<Choice> chosen;  ///< The last step first.
    ValueId fallback = 0;

    Kind kind() const { return last != nullptr ? last->pattern->kinds[0] : target->kind; }
  };

  Goal& goal_for(size_t target);
  /// Finds the fallbacks and the arms, and says whether they could be enough.
  bool prepare(Goal& goal, size_t guards);
  void find_arms(Goal& goal, size_t guards);
  /// Calls `visit` with each test, and the lanes of the screen in which it holds.
  template <typename Visit>
  void each_test(Visit visit);
  Examples holding(const Move& test);
  bool suits(const Move& test, const Move& step, unsigned cost) const;
  /// Chooses the `guards` steps that come before those chosen so far, for the examples that are still `open`.
  void cover(Goal& goal, const Examples& open, size_t guards, unsigned cost);
  void cover_with(Goal& goal, const Move& test, LaneSet holds, const Examples& open, size_t guards, unsigned cost);
  /// Chooses a fallback and one step under a test. Says whether there are any.
  bool choose_one(Goal& goal, const Move& test, LaneSet holds, unsigned cost);
  bool is_right_on(Goal& goal, const Row* values, const Examples& examples);
  void work_out_on_bank(Goal& goal);
  void emit(std::span<Goal* const> goals);

  const Problem& problem_;
  const Bank& bank_;
  Prefix& prefix_;
  unsigned cost_limit_ = 0;
  Findings* findings_ = nullptr;
  std::vector<Goal> target_goals_;
  Goal need_goal_;
  std::vector<std::vector<LaneSet>> holds_;  ///< For each test of the first layers.
  lanes::Batch batch_;
};

}  // namespace whittle::search::inline WHITTLE_LANES
