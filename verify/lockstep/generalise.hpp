#pragma once

#include "verify/lockstep/invariant.hpp"

/// Guessing invariants.
namespace whittle::verify::lockstep {

struct GuessContext {
  std::span<const Slot> slots;
  QueryCache& queries;
  Variables& variables;
  uint64_t group;  ///< For new variables.
  Depth depth;
};

/// The invariant at a join of several paths, or nothing if the guess fails its check.
std::optional<Invariant> join(const GuessContext& occasion, std::span<const Arrival> arrivals);

/// The strongest guess at a loop invariant that fits all arrivals. The first enters the loop, and the rest came round a
/// back edge under earlier guesses.
Invariant widen(const GuessContext& occasion, std::span<const Arrival> arrivals);

}  // namespace whittle::verify::lockstep
