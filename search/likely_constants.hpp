#pragma once

#include <span>

#include "search/problem.hpp"

namespace whittle::search {

/// Constants that code for the problem is likely to hold, the likeliest first: its hints, what probing it as a black
/// box shows, and the pieces of those.
std::vector<Word> likely_constants(const Problem& problem, std::span<const Example> examples, unsigned word);

}  // namespace whittle::search
