#pragma once

#include "isa/stepper.hpp"
#include "isa/target.hpp"

namespace whittle::test {

/// The memory of the trials lies in a row from here.
inline constexpr Bits kFirstSlot = 0x2000'0000;

/// The bytes of an illegal instruction, four of them, in a state of the instruction set.
std::string_view illegal_instruction(const isa::Isa& isa, unsigned mode);

/// Runs QEMU from each state until an instruction raises a signal, and gives the states at those instructions.
std::vector<State> run_to_signals(const isa::Target& target, const std::vector<State>& starts);

}  // namespace whittle::test
