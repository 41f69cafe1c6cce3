#pragma once

#include "opt/regions/region.hpp"
#include "verify/whole/behaviour.hpp"

namespace whittle::opt {

/// The first instruction that new code for all of a function replaces. What opens a register window stays.
inline size_t start_of_whole(const ir::Function& function) {
  return function.insns[0].effect->rotation && !function.insns[0].effect->target ? 1 : 0;
}

/// The whole of a function, if all that it does is to compute, to make a few accesses and to return. `behaviour` is
/// under the strict memory rule, whatever `memory` is.
std::optional<Region> whole_region(const ir::InstrInfo& info, const ir::Function& function,
                                   const analysis::Contract& contract, const verify::Behaviour& behaviour,
                                   verify::MemoryRule memory);

}  // namespace whittle::opt
