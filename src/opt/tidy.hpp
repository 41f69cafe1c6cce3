#pragma once

#include "opt/contest.hpp"

namespace whittle::opt {

/// Enters in the contest what the changes of `tidy/passes.hpp` make of its leader, until none gains or the budget is
/// spent. Code grows for speed only with `may_grow`.
void tidy(Contest& contest, const Site& site, const verify::Budget& budget, bool may_grow);

/// The site of a contest's function. Throws `Unsupported` if that must not be changed.
Site site_of(Workshop& workshop, const Contest& contest, const code::Module& module, const code::Contract& contract);

}  // namespace whittle::opt
