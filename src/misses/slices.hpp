#pragma once

#include "isa/target.hpp"
#include "store/records.hpp"

namespace whittle::misses {

/// C files that may show a gain again: its removed instructions lifted to C, first alone and then with more and more of
/// the code around them.
std::vector<std::string> lifted_slices(const store::Gain& gain, const store::Function& function,
                                       const isa::Target& target);

}  // namespace whittle::misses
