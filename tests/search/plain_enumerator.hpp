#pragma once

#include "search/problem.hpp"
#include "search/space.hpp"

namespace whittle::test {

/// The least that a candidate's steps cost together.
inline unsigned cost_of(const search::Candidate& candidate) {
  unsigned cost = 0;
  for (const search::Candidate::Step& step : candidate.steps) cost += step.variant.least_cost;
  return cost;
}

/// Brings every sequence of up to `length` steps that is within its limit, and right on a few examples, to the judge.
/// The inputs and outputs are all of one kind.
template <unsigned LaneBits>
using PlainEnumeration = void(lanes::Width<LaneBits>, const search::Problem&, const search::Space&, search::Judge&,
                              size_t length);
PlainEnumeration<32> enumerate_plainly;
PlainEnumeration<64> enumerate_plainly;

}  // namespace whittle::test
