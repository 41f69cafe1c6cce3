#pragma once

#include "code/analysis/contract.hpp"
#include "opt/result.hpp"
#include "opt/settings.hpp"

namespace whittle::opt {

/// Improves the functions of a file. Each change is proved when it is found, and again as read back from the text.
FileResult optimize(const code::Module& module, const code::Knowledge& knowledge, const Settings& settings);

}  // namespace whittle::opt
