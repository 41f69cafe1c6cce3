#pragma once

#include <absl/container/node_hash_map.h>

#include <ranges>
#include <utility>

#include "search/enumerate/planes.hpp"

namespace whittle::search::inline WHITTLE_LANES {

/// Which moves may be the next step of a prefix.
struct Allowance {
  int64_t cost = 0;
  bool may_be_unusual = false;

  bool admits(const Layer::Forward& move) const {
    return std::cmp_less_equal(move.least_cost, cost) && (may_be_unusual || !move.is_unusual);
  }
};

/// Sorts the moves for the third-last step by which second-last steps could read them. Two things rule those out:
///
/// - Such a step must also read every step that is still unread (see `Finisher`).
/// - In each pair of examples in which the target differs (see `make_examples`), something that the last two steps read
///   must differ. After `a = x >> 8`, the lowest bit of `x` and all of `y` are missing. The last step can bring in only
///   one of them, so `a + 1` cannot be the step before it, while `a + x` can.
class MoveGroups {
 public:
  struct Group {
    uint64_t unread = 0;
    /// For each row of the steps that read the move and `unread`: all lanes if it could do, and else none. It is empty
    /// if none could.
    std::vector<lanes::LaneSet> steps;
    std::vector<uint32_t> numbers;
    std::vector<const Row*> rows;  ///< What each move gives on the screen.
  };

  MoveGroups(const Problem& problem, const Space& space, const Bank& bank, Prefix& prefix, Planes& planes)
      : problem_(problem), space_(space), bank_(bank), prefix_(prefix), planes_(planes) {}

  /// With `wants_ties`, moves that only repeat a value count too.
  void reset(bool wants_ties) { wants_ties_ = wants_ties; }
  /// Sorts the moves from `first` to `last - 1`, and leaves out those that no code needs. Those that are not plain go
  /// to `others`. The planes must have the prefix.
  void sort(size_t first, size_t last, const Allowance& allowance, std::vector<uint32_t>& others);
  auto groups() const { return groups_ | std::views::take(group_count_); }

 private:
  /// A bit for each `PairSet`.
  using PairSets = uint16_t;
  static constexpr size_t kPairSets = size_t{1} << lanes::kPairs;

  /// The moves of a layer that are no repeats.
  struct Distinct {
    std::vector<uint32_t> moves;
    std::map<uint64_t, std::vector<uint32_t>> rows_by_reads;
  };
  /// Where the moves go that leave some steps unread, by the pairs in which they differ. Null leaves them out.
  struct Route {
    uint64_t unread = 0;
    std::array<Group*, kPairSets> groups{};
  };

  const Distinct& distinct(Layer& layer);
  lanes::PairSet pairs_of(uint64_t values) const;
  void find_sufficient_pairs();
  const Route& route_for(uint64_t unread);
  Group* add_group(uint64_t unread, PairSets sufficient);

  const Problem& problem_;
  const Space& space_;
  const Bank& bank_;
  Prefix& prefix_;
  Planes& planes_;
  bool wants_ties_ = false;
  absl::node_hash_map<std::pair<const Layer*, bool>, Distinct> distinct_;

  // For the present prefix:
  std::array<lanes::PairSet, kMaxValues> pairs_{};  ///< In which each value differs.
  /// By the pairs in which a move differs: the sets of pairs that are enough for the next step's other operands.
  std::array<PairSets, kPairSets> sufficient_{};
  std::vector<Route> routes_;
  std::deque<Group> groups_;
  size_t group_count_ = 0;
};

}  // namespace whittle::search::inline WHITTLE_LANES
