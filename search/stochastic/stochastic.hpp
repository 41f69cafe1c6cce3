#pragma once

#include "search/enumerate/search.hpp"

namespace whittle::search {

/// What the stochastic search starts from.
struct Start {
  std::vector<Candidate> seeds;            ///< Those that are wrong, or have more than 60 steps, are passed over.
  isa::RegSet registers = ~isa::RegSet();  ///< Those that the code may keep its values in.
};

/// Rewrites the seeds at random, submits the cheapest candidates to `judge`, and returns the work spent. It reaches
/// lengths that `search` cannot, but is not exhaustive. It runs until the work or the time of `options` is up, or the
/// best code is short enough to enumerate.
///
/// With no seeds, it first synthesizes one by minimizing the number of wrong result bits.
///
/// Chains run in parallel for a round. Between rounds, their finds are judged in order and the counterexamples become
/// examples. So the outcome depends on the work allowed, but not on the number of threads.
uint64_t search_stochastically(const Problem& problem, const Vocabulary& vocabulary, const Start& start, Judge& judge,
                               const Options& options);

template <unsigned LaneBits>
using StochasticSearchInLanes = uint64_t(lanes::Width<LaneBits>, const Problem&, const Vocabulary&, const Start&,
                                         Judge&, const Options&);
StochasticSearchInLanes<32> search_stochastically;
StochasticSearchInLanes<64> search_stochastically;

}  // namespace whittle::search
