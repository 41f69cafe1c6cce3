#pragma once

#include "search/enumerate/layer.hpp"
#include "search/examples.hpp"

namespace whittle::search {

/// Says for each row of a layer whether its move, for all inputs, only repeats a value that is to be had earlier at no
/// more cost: `a | a`, `a & 0`, or `a + a` after `a << 1`. It goes by the moves' terms, so it holds for every prefix.
std::vector<bool> find_repeats(Layer& layer, const Problem& problem, const Bank& bank);

}  // namespace whittle::search
