#pragma once

#include "verify/lockstep/invariant.hpp"

/// Guessing invariants.
namespace whittle::verify::lockstep {

struct Occasion {
  std::span<const Slot> slots;
  QueryCache& queries;
  Variables& variables;
  uint64_t group;  ///< For new variables.
  Depth depth;
};

/// What holds where several ways join. Nothing if the guess fails its check.
std::optional<Invariant> join(const Occasion& occasion, std::span<const Arrival> arrivals);

/// The strongest guess that fits the first arrival, which enters a loop, and the rest, which came back from earlier
/// guesses.
Invariant widen(const Occasion& occasion, std::span<const Arrival> arrivals);

}  // namespace whittle::verify::lockstep
