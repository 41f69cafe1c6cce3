#pragma once

#include "verify/lockstep/generalise.hpp"

namespace whittle::verify::lockstep {

/// Adds to a loop's invariant the comparisons of its counters that hold on every arrival. The first arrival enters the
/// loop, and the last slot counts its iterations.
void add_bounds(Invariant& invariant, const GuessContext& occasion, std::span<const Arrival> arrivals);

}  // namespace whittle::verify::lockstep
