#pragma once

#include "search/enumerate/enumerator.hpp"
#include "search/enumerate/search.hpp"
#include "search/rows.hpp"

namespace whittle::search::inline WHITTLE_LANES {

/// A space to search, and how.
struct Plan {
  Recipe recipe;
  size_t tier = 0;  ///< Flags aside, each tier's space includes those before it.
  bool has_flags = false;
  bool is_widest = false;  ///< Whether it holds all other spaces that are exhausted.
  bool is_wide = false;    ///< Whether it has every operation.
  /// The shortest shape to search. A speculative stage skips the short shapes, so it can find code but proves no lower
  /// bound.
  Shape first;
  uint64_t setup_work = 0;  ///< The work of making the space.

  bool is_speculative() const { return first.steps > first.guards; }
  /// The weight of its work when the next stage is chosen. Narrow spaces are favoured, since each of their candidates
  /// is likelier to be right.
  double reluctance() const { return static_cast<double>(tier + 1) / (is_speculative() ? 2 : 1); }
  bool holds(const Plan& other) const {
    return tier >= other.tier && (has_flags || !other.has_flags) && first.guards == other.first.guards &&
           first.guarding == other.first.guarding &&
           recipe.has_predicated_compares == other.recipe.has_predicated_compares;
  }
};

/// The spaces to search for a problem, narrowest first.
std::vector<Plan> plan_stages(const Problem& problem, std::span<const Example> examples, const Vocabulary& vocabulary,
                              const Options& options);

}  // namespace whittle::search::inline WHITTLE_LANES
