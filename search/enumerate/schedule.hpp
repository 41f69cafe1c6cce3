#pragma once

#include <deque>

#include "search/enumerate/forecast.hpp"
#include "search/enumerate/stages.hpp"
#include "search/rows.hpp"

namespace whittle::search::inline WHITTLE_LANES {

/// A space as it is being searched.
struct Stage : StageProgress {
  explicit Stage(Plan planned) : StageProgress{.steps = planned.first.steps}, plan(std::move(planned)) {}

  Shape shape() const;
  /// Its steps and its branches.
  size_t length() const;
  /// The work of its present shape. A forecast that proves too low is raised, so that the other stages get their turn.
  double work() const { return std::max((size.work * trust) + size.work_to_lay_out, static_cast<double>(spent)); }
  size_t bytes() const;

  Plan plan;
  bool is_open = false;  ///< Whether it has the rest.
  Space space;
  Forecast size;
  std::vector<std::unique_ptr<Enumerator>> enumerators;  ///< One for each thread at work.
};

/// Cuts a stage's shape into tasks as near to the root as their size allows, since each starts by replaying its path.
Cursor cursor_for(const Stage& stage);

/// The one of these stages whose present shape is cheapest to search, with narrow ones preferred.
Stage* cheapest_of(std::span<Stage* const> stages);

/// The widest exhaustive stage, if it is among these and its present shape can be finished with this much work.
Stage* widest_within(std::span<Stage* const> stages, double work);

/// Gives a stage an enumerator for each thread, or as many as fit in `max_bytes`, freeing those of other stages if need
/// be. None of that changes what is found, or the work that is counted. Says whether all threads have one.
bool make_room(Stage& stage, std::deque<Stage>& stages, size_t max_bytes);

}  // namespace whittle::search::inline WHITTLE_LANES
