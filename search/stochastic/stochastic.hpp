#pragma once

#include "search/enumerate/search.hpp"

namespace whittle::search {

/// What walks start from.
struct Start {
  std::vector<Candidate> seeds;            ///< Those that are wrong, or have more than 60 steps, are passed over.
  isa::RegSet registers = ~isa::RegSet();  ///< Those that the code may keep its values in.
};

/// Brings before `judge` the cheapest candidates that random walks from the seeds come upon, and gives the work spent.
/// It reaches lengths that `search` cannot, and exhausts nothing. It runs until the work or the time of `options` is
/// up.
///
/// With no seeds at all, it first looks for one by its distance from the right result.
///
/// Chains walk side by side for a round. Between rounds, their finds are judged in order and the counterexamples
/// become examples. So the outcome depends on the work allowed, but not on the number of threads.
uint64_t search_stochastically(const Problem& problem, const Vocabulary& vocabulary, const Start& start, Judge& judge,
                               const Options& options);

}  // namespace whittle::search
