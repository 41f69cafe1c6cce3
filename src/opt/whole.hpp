#pragma once

#include "opt/region.hpp"
#include "verify/behaviour.hpp"

namespace whittle::opt {

/// The whole of a function, if all that it does is to compute, to make a few accesses and to return. `behaviour` is
/// under the strict memory rule, whatever `memory` is.
std::optional<Region> whole_region(const ir::Function& function, const analysis::Contract& contract,
                                   const verify::Behaviour& behaviour, verify::MemoryRule memory);

}  // namespace whittle::opt
