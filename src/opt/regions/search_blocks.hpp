#pragma once

#include "opt/editor.hpp"

namespace whittle::opt {

/// The searches count as passes of these names.
namespace search_name {
inline constexpr std::string_view kReschedule = "reschedule";
inline constexpr std::string_view kConstants = "search-constants";
inline constexpr std::string_view kSlices = "search-slices";
inline constexpr std::string_view kDiamonds = "search-diamonds";
inline constexpr std::string_view kStochastic = "search-stochastic";
inline constexpr std::string_view kAccumulators = "search-accumulators";
inline constexpr std::string_view kFunction = "search-function";
}  // namespace search_name
inline constexpr std::array kSearchNames{search_name::kConstants, search_name::kSlices,     search_name::kReschedule,
                                         search_name::kDiamonds,  search_name::kStochastic, search_name::kAccumulators,
                                         search_name::kFunction};

/// Searches for new code for a function piece by piece: for the slices of its blocks, for its diamonds, and for its
/// loops with their sums in accumulators. It goes round them, the most promising first, with more work for each every
/// time. The caller must commit what it finds. Says whether nothing is left to try.
///
/// With `is_searched_whole`, the function has a stochastic search of its own, so its diamonds and wide slices need
/// none.
bool search_blocks(Editor& editor, const verify::Budget& budget, bool is_searched_whole);

}  // namespace whittle::opt
