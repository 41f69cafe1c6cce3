#pragma once

#include "opt/context.hpp"

namespace whittle::opt {

/// The best code found for a few instructions by themselves, if it is better by the goal. It is proved for the values
/// that they compute, and uses no other registers than theirs. A branch must be the last, and stands without its slot.
std::optional<std::vector<isa::Instruction>> improve_alone(const OptimizerContext& context,
                                                           std::span<const isa::Instruction> code, const RegSet& dead,
                                                           uint64_t work);

}  // namespace whittle::opt
