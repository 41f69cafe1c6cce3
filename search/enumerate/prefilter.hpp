#pragma once

#include "search/enumerate/move_groups.hpp"
#include "search/enumerate/sieve.hpp"

namespace whittle::search::inline WHITTLE_LANES {

/// Filters the moves for the third-last step, at a fraction of the cost of running the `Finisher` on each.
///
/// It makes the finisher's tests for 16 moves at once, on one example after another (see `Planes`). A move passes if
/// some second-last step fits some last step on all probes. The probes are part of the screen, so the prefilter never
/// rejects a move that the search needs.
class Prefilter {
 public:
  Prefilter(const Problem& problem, const Space& space, const Bank& bank, Prefix& prefix)
      : space_(space),
        bank_(bank),
        prefix_(prefix),
        planes_(space, bank, prefix),
        groups_(problem, space, bank, prefix, planes_),
        sieve_(bank, prefix) {}

  /// Whether it models every way to finish in this space. It does not model joint patterns.
  static bool suits(const Space& space) { return space.joint_kinds.empty(); }

  /// With `wants_ties`, it keeps the moves that only repeat a value.
  void reset(unsigned cost_limit, bool wants_ties);
  /// Whether the prefix lacks just one target, and filtering has rejected enough moves so far to pay. It rejects few if
  /// each example carries little information, as with a one-bit result.
  bool is_of_use() const;
  /// Those of the moves from `first` to `last - 1` that pass, in order. The prefix must be explored.
  std::span<const uint32_t> filter(const Needs& needs, size_t first, size_t last, const Allowance& allowance);
  size_t bytes() const { return planes_.bytes(); }

 private:
  using LaneSet = lanes::LaneSet;
  using Entry = Layer::Backward::Entry;

  /// If moves have more exact needs than this, they are looked up with the prefix's, and not compared one by one.
  static constexpr size_t kMostCompared = 16;

  struct Block {
    const MoveGroups::Group* group = nullptr;
    const uint32_t* numbers = nullptr;
    LaneSet open = 0;                   ///< The lanes that hold a move which has not passed yet.
    bool may_reach_target = false;      ///< Whether a second-last step may give the target on the first probe.
    std::vector<const Entry*> partial;  ///< The last steps that have a partial need if they read one of its moves.
  };

  void test_blocks();
  void pass(Block& block, unsigned lanes);

  // The second-last step does not read the move, and the last one does.
  void test_exact_needs();
  void test_partial_needs(size_t step);
  void test_partial_need(size_t slot, const Entry& last, const Row& value, const Row& mask);
  // The second-last step reads the move.
  template <typename Test>
  void test_forwards(size_t number, Test test);
  void test_prefix_needs(size_t block);
  LaneSet meet_exact_needs(size_t block);
  LaneSet meet(const Entry& last, const Row* value = nullptr, const Row* mask = nullptr);
  // One of the two has an immediate that is solved for.
  void solve_last_step(const Operation& operation, size_t block);
  void solve_for_prefix_needs(const Operation& operation, size_t block);
  void solve_for_own_needs(const Operation& operation, size_t step);

  bool is_affordable(const Entry& last) const {
    return prefix_.top().cost + (2 * space_.least_cost) + last.cost() <= cost_limit_;
  }

  const Space& space_;
  const Bank& bank_;
  Prefix& prefix_;
  Planes planes_;
  MoveGroups groups_;
  Sieve sieve_;
  unsigned cost_limit_ = 0;
  size_t filtered_ = 0;
  size_t let_through_ = 0;

  // For the present prefix:
  const Needs* needs_ = nullptr;
  const Target* target_ = nullptr;
  Layer* after_ = nullptr;
  std::vector<uint32_t> passed_;

  std::array<Block, Planes::kBlocks> blocks_;
  size_t block_count_ = 0;
  std::array<const Row*, Planes::kBlocks * lanes::kLanes> slots_{};  ///< The screen row of the move in each lane.

  std::array<Row, kMostCompared> own_needs_;
  std::vector<Row> copies_;
  std::vector<size_t> copied_slots_;
  lanes::Batch batch_;
};

}  // namespace whittle::search::inline WHITTLE_LANES
