#pragma once

#include "search/enumerate/enumerator.hpp"
#include "search/rows.hpp"

namespace whittle::search::inline WHITTLE_LANES {

/// An estimate of the work and memory that it takes to search one shape in a space.
struct Forecast {
  double work = 0;
  /// For each step of the prefix, the work of all that follows from one move there.
  std::vector<double> work_per_move;
  double work_to_lay_out = 0;
  double bytes_per_thread = 0;
};
Forecast forecast(const Problem& problem, const Space& space, Shape shape);

}  // namespace whittle::search::inline WHITTLE_LANES
