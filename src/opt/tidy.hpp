#pragma once

#include "opt/contest.hpp"

namespace whittle::opt {

/// Which changes are made.
enum class Reach : uint8_t {
  Rules,
  Passes,  ///< All, as far as the code does not grow.
  Growth,  ///< Also those that let it grow for speed.
};

/// Enters in the contest what the changes of `tidy/passes.hpp` make of its leader, until none gains or the budget is
/// spent.
void tidy(BestVersions& contest, const Site& site, const verify::Budget& budget, Reach reach);

/// The site of a contest's function. Throws `Unsupported` if that must not be changed.
Site site_of(OptimizerContext& workshop, const BestVersions& contest, const assembly::Module& module,
             const analysis::Contract& contract);

}  // namespace whittle::opt
