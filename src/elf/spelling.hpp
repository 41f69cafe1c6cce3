#pragma once

#include "isa/instruction.hpp"

namespace whittle::elf {

/// The directive for a number of 1, 2, 4 or 8 bytes.
std::string data_directive(unsigned size);

/// Makes an operand print as `text`. Afterwards the instruction can only be printed.
void name_operand(isa::Instruction& instruction, size_t operand, std::string text);
/// As `isa::print`, but a short form that is known to reach its label is spelled as one, where that is the custom.
std::string spelling(const isa::Instruction& instruction);

}  // namespace whittle::elf
