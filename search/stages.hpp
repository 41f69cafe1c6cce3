#pragma once

#include "search/search.hpp"
#include "search/walker.hpp"

namespace whittle::search {

/// A space to search, and how.
struct Plan {
  Recipe recipe;
  size_t tier = 0;  ///< Flags aside, each tier holds those before it.
  bool has_flags = false;
  bool is_wide = false;  ///< Whether it has every operation.
  Shape first;           ///< The shortest shape to search. A scout starts late, and so exhausts nothing.
  uint64_t toll = 0;     ///< The work of making the space.

  bool is_scout() const { return first.steps > first.guards; }
  /// What its work counts for when stages compete. The narrower a space, the likelier each of its candidates.
  double reluctance() const { return static_cast<double>(tier + 1) / (is_scout() ? 2 : 1); }
  bool holds(const Plan& other) const {
    return tier >= other.tier && (has_flags || !other.has_flags) && first.guards == other.first.guards;
  }
};

/// The spaces to search for a problem, narrowest first.
std::vector<Plan> plan_stages(const Problem& problem, std::span<const Example> examples, const Vocabulary& vocabulary,
                              const Options& options);

/// A rough size of the candidates of one shape in a space.
struct Forecast {
  double work = 0;
  /// For each step of the prefix, the work of all that follows from one move there.
  std::vector<double> work_per_move;
  double work_to_lay_out = 0;
  double bytes_per_thread = 0;
};
Forecast forecast(const Problem& problem, const Space& space, Shape shape);

}  // namespace whittle::search
