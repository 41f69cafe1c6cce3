#pragma once

#include "search/search.hpp"

namespace whittle::search {

/// The spaces to search for a problem, narrowest first. Each holds those before it.
std::vector<Recipe> plan_stages(const Problem& problem, std::span<const Example> examples, unsigned word,
                                const Options& options);

/// A rough size of one length of a space.
struct Forecast {
  double work = 0;
  double work_per_prefix = 0;
  double bytes_per_thread = 0;
};
Forecast forecast(const Problem& problem, const Space& space, size_t length);

}  // namespace whittle::search
