#pragma once

#include <absl/container/flat_hash_set.h>

#include <map>

#include "search/constants/meter.hpp"
#include "search/constants/repertoire.hpp"
#include "support/budgets.hpp"

namespace whittle::search::derivation {

/// The result of `descend`: a state that can be built directly (`foot`), and the steps from it to the goal.
template <typename State, typename Link>
struct Path {
  State foot;
  std::vector<Link> links;  ///< In execution order.
};

/// A beam search backwards from the goal `top`, for the cheapest path that costs less than `bound`. States are expanded
/// in order of cost. Of those with one cost, the beam keeps the least rough; its width depends on the work that is
/// left.
///
/// - `expand(state, visit)` calls `visit(earlier, link, price)` for each last step that could give the state.
/// - `foot_price(state)` is the cost of building the state directly, or `kInfinitePrice` if that is impossible.
/// - `roughness(state)` estimates its distance from a state that can be built directly.
template <typename Link, typename State, typename Expand, typename FootPrice, typename Roughness>
std::optional<Path<State, Link>> descend(const State& top, Price bound, Price least_step, Meter& meter,
                                         const Expand& expand, FootPrice foot_price, Roughness roughness) {
  constexpr int kMostLevels = 48;
  const auto width = static_cast<size_t>(std::clamp<uint64_t>(meter.left() / budgets::price::kBeamWidth, 8, 160));
  struct Entry {
    State state;
    Link link;
    size_t parent;
    Price price;
    unsigned roughness;
  };
  std::vector<Entry> expanded;
  std::map<Price, std::vector<Entry>> levels;
  std::optional<Entry> best;
  const auto reach = [&](const State& state, const Link& link, size_t parent, Price price) {
    meter.work += budgets::price::kBeamState;
    if (price >= bound) return;
    Entry entry{.state = state, .link = link, .parent = parent, .price = price, .roughness = 0};
    if (const Price total = price + foot_price(state); total < bound) {
      bound = total;
      best = entry;
    }
    if (price + least_step >= bound) return;
    entry.roughness = roughness(state);
    levels[price / kUnit].push_back(entry);
  };
  reach(top, {}, SIZE_MAX, 0);
  absl::flat_hash_set<State> seen;
  for (int depth = 0; depth < kMostLevels && !levels.empty() && !meter.is_spent(); ++depth) {
    std::vector<Entry> level = std::move(levels.extract(levels.begin()).mapped());
    meter.work += budgets::price::kBeamState * level.size();
    // A heap with a total order gives the same states with any standard library.
    const auto key = [](const Entry& entry) {
      return std::tie(entry.roughness, entry.price, entry.state, entry.parent);
    };
    std::ranges::make_heap(level, std::greater(), key);
    for (const size_t full = expanded.size() + width; !level.empty() && expanded.size() < full; level.pop_back()) {
      std::ranges::pop_heap(level, std::greater(), key);
      const Entry& entry = level.back();
      if (entry.price + least_step >= bound || !seen.insert(entry.state).second) continue;
      expanded.push_back(entry);
      expand(entry.state, [&](const State& earlier, const Link& link, Price price) {
        reach(earlier, link, expanded.size() - 1, entry.price + price);
      });
    }
  }
  if (!best) return std::nullopt;
  Path<State, Link> path{.foot = best->state, .links = {}};
  for (const Entry* entry = &*best; entry->parent != SIZE_MAX; entry = &expanded[entry->parent])
    path.links.push_back(entry->link);
  return path;
}

}  // namespace whittle::search::derivation
