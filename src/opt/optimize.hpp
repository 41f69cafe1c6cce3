#pragma once

#include "analysis/contract.hpp"
#include "ipa/contracts.hpp"
#include "opt/result.hpp"
#include "opt/settings.hpp"

namespace whittle::opt {

/// Improves the functions of a file. Each change is proved when it is found, and again as read back from the text.
FileResult optimize(const assembly::Module& module, const ipa::Knowledge& knowledge, const Settings& settings);

}  // namespace whittle::opt
