#pragma once

#include "search/enumerate/examples.hpp"
#include "search/enumerate/layer.hpp"

namespace whittle::search::inline WHITTLE_LANES {

/// A variable for a value, or the constant that an input always is.
Term term_of_value(const Problem& problem, const Bank& bank, size_t value, unsigned width);
/// The outputs of a move, given a term for each value that it reads.
std::vector<Term> terms_of(const Move& move, std::span<const Term> values);

/// Says for each row of a layer whether its move, for all inputs, only repeats a value that is to be had earlier at no
/// more cost: `a | a`, `a & 0`, or `a + a` after `a << 1`. It goes by the moves' terms, so it holds for every prefix.
std::vector<bool> find_repeats(Layer& layer, const Problem& problem, const Bank& bank);

}  // namespace whittle::search::inline WHITTLE_LANES
