#pragma once

#include "search/enumerate/planes.hpp"
#include "search/enumerate/sieve.hpp"

namespace whittle::search {

/// Which moves may be the next step of a prefix.
struct Allowance {
  int64_t cost = 0;
  bool may_be_unusual = false;

  bool admits(const Layer::Forward& move) const { return move.cost() <= cost && (may_be_unusual || !move.is_unusual); }
};

/// Filters the moves for the third-last step, at a fraction of the cost of running the `Finisher` on each.
///
/// It makes the finisher's tests for 16 moves at once, on one example after another (see `Planes`). A move passes if
/// some second-last step fits some last step on all probes. The probes are part of the screen, so the prefilter never
/// rejects a move that the search needs.
class Prefilter {
 public:
  Prefilter(const Problem& problem, const Space& space, const Bank& bank, Prefix& prefix)
      : problem_(problem),
        space_(space),
        bank_(bank),
        prefix_(prefix),
        planes_(space, bank, prefix),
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

  /// The moves that leave the same steps unread. The second-last step must read those, if it reads the move.
  struct Group {
    uint64_t unread = 0;
    std::vector<uint32_t> numbers;
    std::vector<const Row*> rows;
  };
  struct Block {
    uint64_t unread = 0;
    const uint32_t* numbers = nullptr;
    LaneSet open = 0;                   ///< The lanes that hold a move which has not passed yet.
    std::vector<const Entry*> partial;  ///< The last steps that have a partial need if they read one of its moves.
  };

  /// For each row, all lanes or none: none if its move only repeats a value.
  std::span<const LaneSet> usable_rows(Layer& layer);
  /// Gives the layer that follows the moves, if there are any.
  Layer* sort_into_groups(size_t first, size_t last, const Allowance& allowance);
  bool is_hopeless(const Group& group);
  void test_blocks();
  void pass(Block& block, unsigned lanes);

  // The second-last step does not read the move, and the last one does.
  void test_exact_needs();
  void test_partial_needs(size_t step);
  void test_partial_need(size_t slot, const Entry& last, const Row& value, const Row& mask);
  // The second-last step reads the move.
  void test_forwards(size_t block);
  LaneSet meet_exact_needs(size_t block);
  LaneSet meet(const Entry& last, const Row* value = nullptr, const Row* mask = nullptr);
  // One of the two has an immediate that is solved for.
  void solve_forwards(size_t block, std::span<const LaneSet> usable);
  void solve_for_own_needs(const Operation& operation, size_t step);

  bool is_affordable(const Entry& last) const {
    return prefix_.top().cost + (2 * space_.least_cost) + last.cost() <= cost_limit_;
  }

  const Problem& problem_;
  const Space& space_;
  const Bank& bank_;
  Prefix& prefix_;
  Planes planes_;
  Sieve sieve_;
  unsigned cost_limit_ = 0;
  bool wants_ties_ = false;
  size_t filtered_ = 0;
  size_t let_through_ = 0;
  absl::flat_hash_map<std::pair<const Layer*, bool>, std::vector<LaneSet>> usable_rows_;

  // For the present prefix:
  const Needs* needs_ = nullptr;
  const Target* target_ = nullptr;
  Layer* after_ = nullptr;
  std::vector<Group> groups_;
  std::vector<uint32_t> passed_;

  std::array<Block, Planes::kBlocks> blocks_;
  size_t block_count_ = 0;
  std::array<const Row*, Planes::kBlocks * lanes::kLanes> slots_{};  ///< The screen row of the move in each lane.

  std::array<Row, kMostCompared> own_needs_;
  std::vector<Row> copies_;
  std::vector<size_t> copied_slots_;
  lanes::Batch batch_;
};

}  // namespace whittle::search
