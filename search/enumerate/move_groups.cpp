#include "search/enumerate/move_groups.hpp"

#include "search/enumerate/repeats.hpp"

namespace whittle::search::inline WHITTLE_LANES {
namespace {

/// The sets that are in `sets` once `pairs` are added to them.
uint16_t given(unsigned sets, unsigned pairs) {
  // For each pair, the sets that have it.
  constexpr std::array<unsigned, lanes::kPairs> kWith{0xaaaa, 0xcccc, 0xf0f0, 0xff00};
  for (size_t pair = 0; pair < lanes::kPairs; ++pair) {
    if ((pairs >> pair & 1) != 0) sets = (sets & kWith[pair]) | ((sets & kWith[pair]) >> (1U << pair));
  }
  return static_cast<uint16_t>(sets);
}

}  // namespace

const MoveGroups::Distinct& MoveGroups::distinct(Layer& layer) {
  const auto [entry, is_new] = distinct_.try_emplace({&layer, wants_ties_});
  Distinct& found = entry->second;
  if (!is_new) return found;
  const std::vector<bool> is_repeat =
      wants_ties_ ? std::vector<bool>(layer.rows.size()) : find_repeats(layer, problem_, bank_);
  for (uint32_t row = 0; row < layer.rows.size(); ++row) {
    if (is_repeat[row]) continue;
    const auto [move, output] = layer.makers[row];
    if (output == 0) found.moves.push_back(move);
    found.rows_by_reads[layer.moves[move].read_set].push_back(row);
  }
  return found;
}

lanes::PairSet MoveGroups::pairs_of(uint64_t values) const {
  lanes::PairSet pairs = 0;
  for (; values != 0; values &= values - 1) pairs |= pairs_[static_cast<size_t>(std::countr_zero(values))];
  return pairs;
}

void MoveGroups::find_sufficient_pairs() {
  const size_t count = prefix_.value_count();
  for (size_t value = 0; value < count; ++value)
    lanes::compare_pairs({&prefix_.top().layer->row_of(static_cast<ValueId>(value)), 1}, &pairs_[value]);
  // The move itself is allowed for below.
  pairs_[count] = 0;
  constexpr unsigned kAllPairs = kPairSets - 1;
  PairSets enough = given(1U << kAllPairs, kAllPairs & ~unsigned{prefix_.key_target().pairs});
  for (size_t operand = 1; operand < space_.most_inputs; ++operand) {
    const PairSets before = enough;
    for (size_t value = 0; value < count; ++value) enough |= given(before, pairs_[value]);
  }
  for (unsigned pairs = 0; pairs < kPairSets; ++pairs) sufficient_[pairs] = given(enough, pairs);
}

MoveGroups::Group* MoveGroups::add_group(uint64_t unread, PairSets sufficient) {
  if (group_count_ == groups_.size()) groups_.emplace_back();
  Group& group = groups_[group_count_++];
  group.unread = unread;
  group.numbers.clear();
  group.rows.clear();
  group.steps.clear();
  if (sufficient == 0) return &group;
  Layer& steps = planes_.steps_reading(unread);
  group.steps.resize(steps.rows.size());
  for (const auto& [reads, rows] : distinct(steps).rows_by_reads) {
    if ((sufficient >> pairs_of(reads) & 1) == 0) continue;
    for (const uint32_t row : rows) group.steps[row] = lanes::kAllLanes;
  }
  prefix_.work += budgets::price::kKernelCall + (steps.rows.size() / 2);
  return &group;
}

/// Makes up to three groups: for the moves after which no step could do, some could, or all could.
const MoveGroups::Route& MoveGroups::route_for(uint64_t unread) {
  if (const auto known = std::ranges::find(routes_, unread, &Route::unread); known != routes_.end()) return *known;
  PairSets offered = 0;
  for (const auto& [reads, rows] : distinct(planes_.steps_reading(unread)).rows_by_reads)
    offered |= static_cast<PairSets>(1U << pairs_of(reads));
  PairSets some = 0;
  for (const PairSets sets : sufficient_) some |= (sets & offered) == offered ? 0 : sets & offered;
  // If the move does not read the prefix's newest step, one of the last two steps must. Should that be the second-last,
  // without reading the move, then the two can change places, and the search finds the code that way.
  const bool needs_step =
      (unread >> prefix_.top().first_value & 1) != 0 && space_.most_inputs <= 2 && space_.solved.empty();
  Group* const with_none = needs_step ? nullptr : add_group(unread, 0);
  Group* const with_some = some == 0 ? nullptr : add_group(unread, some);
  Group* const with_all = offered == 0 ? nullptr : add_group(unread, offered);
  Route& route = routes_.emplace_back(Route{.unread = unread});
  for (size_t pairs = 0; pairs < kPairSets; ++pairs) {
    const unsigned sets = sufficient_[pairs] & offered;
    route.groups[pairs] = sets == offered ? with_all : with_some;
    if (sets == 0) route.groups[pairs] = with_none;
  }
  prefix_.work += 3 * budgets::price::kKernelCall;
  return route;
}

void MoveGroups::sort(size_t first, size_t last, const Allowance& allowance, std::vector<uint32_t>& others) {
  routes_.clear();
  group_count_ = 0;
  find_sufficient_pairs();
  const uint64_t unread = prefix_.top().unread;
  const Route* route = nullptr;
  for (const Prefix::Level& level : prefix_.levels()) {
    Layer& layer = *level.layer;
    if (first >= level.first_move + layer.moves.size()) continue;
    const std::span<const lanes::PairSet> pairs = layer.pairs(prefix_.work);
    const std::vector<uint32_t>& moves = distinct(layer).moves;
    const auto from = [&](size_t number) {
      return std::ranges::lower_bound(moves, std::max(number, level.first_move) - level.first_move);
    };
    const std::span<const uint32_t> wanted(from(first), from(last));
    for (const uint32_t index : wanted) {
      const Layer::Forward& move = layer.moves[index];
      const auto number = static_cast<uint32_t>(level.first_move + index);
      if (!allowance.admits(move)) continue;
      if (!move.is_plain) {
        others.push_back(number);
        continue;
      }
      if (route == nullptr || route->unread != (unread & ~move.read_set)) route = &route_for(unread & ~move.read_set);
      if (Group* const group = route->groups[pairs[move.row]]) {
        group->numbers.push_back(number);
        group->rows.push_back(&layer.rows[move.row]);
      }
    }
    prefix_.work += 3 * wanted.size();
  }
}

}  // namespace whittle::search::inline WHITTLE_LANES
