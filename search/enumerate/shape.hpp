#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "search/rows.hpp"

namespace whittle::search::inline WHITTLE_LANES {

/// What the candidates of one pass look like.
struct Shape {
  /// How the guarded steps stand.
  enum class Guarding : uint8_t {
    Last,        ///< They end the candidate, each under a test of its own, and give one target.
    BeforeLast,  ///< Likewise, but one ordinary step follows, which reads their value.
    Together,    ///< They end the candidate under one test, and each gives a target.
  };

  /// Which step of the prefix may be unusual (see `Family`).
  enum class Unusual : uint8_t { None, Last, AnyOne };

  size_t steps = 0;   ///< Not counting tests.
  size_t guards = 0;  ///< How many run under a test.
  Guarding guarding = Guarding::Last;
  bool is_chain = false;  ///< Whether each step of the prefix reads the one before it.
  Unusual unusual = Unusual::None;

  size_t tests() const { return guarding == Guarding::Together ? 1 : guards; }
  /// Whether the step at this depth may be unusual, if none before it is.
  bool may_be_unusual(size_t depth) const {
    return unusual == Unusual::AnyOne || (unusual == Unusual::Last && depth + 1 == prefix());
  }
  /// The steps that are enumerated. The others are worked out from the goal.
  size_t prefix() const {
    return steps - (guards > 0 ? guards + (guarding == Guarding::BeforeLast ? 1 : 0) : std::min<size_t>(steps, 2));
  }
};

}  // namespace whittle::search::inline WHITTLE_LANES
