#pragma once

#include "code/module.hpp"
#include "opt/contest.hpp"

namespace whittle::opt {

/// Enters in the contest what the changes of `edits.hpp` make of its leader, until none gains or the budget is spent.
void tidy(const Settings& settings, Contest& contest, const code::Module& module, const code::Contract& contract,
          const verify::Budget& budget);

}  // namespace whittle::opt
