#pragma once

#include "opt/contest.hpp"

namespace whittle::opt {

/// Improves a function piece by piece: it reschedules its stretches, and searches for their slices, for its diamonds,
/// and for its loops with other homes for what they carry. It goes round them, the most promising first, with more work
/// for each every time. Says whether nothing is left to try.
///
/// With `is_roamed_whole`, the function has walks of its own, so its diamonds and its widest slice need no search.
bool improve_parts(OptimizerContext& workshop, BestVersions& contest, const Site& site, const verify::Budget& budget,
                   bool is_roamed_whole);

/// The options for a search that may take what is left of a budget, or `most`.
search::Options options_for(const Settings& settings, const BestVersions& contest, const verify::Budget& budget,
                            uint64_t most = UINT64_MAX);

/// Whether instructions `first` to `last - 1` are all of a function, but for what may open a register window.
inline bool is_all_of(const ir::Function& function, size_t first, size_t last) {
  return last == function.insns.size() && first == (function.insns[0].effect->rotation ? 1U : 0U);
}

}  // namespace whittle::opt
