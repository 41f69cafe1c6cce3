#pragma once

#include "opt/regions/dag.hpp"

namespace whittle::opt {

/// An instruction of a form that loads or stores several words: these registers in their order, at `base + offset`.
std::optional<isa::Instruction> multiple_access(const isa::Form& form, std::span<const Reg> registers, Reg base,
                                                int64_t offset);

/// The graphs in which one instruction makes the loads or stores of neighbouring words. Unlike `pair-accesses`, these
/// may choose other registers, let the instruction move its base on, and load the words of a literal pool.
std::vector<Dag> with_multiple_accesses(const Dag& dag, bool has_plain_memory);

}  // namespace whittle::opt
