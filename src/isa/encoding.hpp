#pragma once

#include <optional>
#include <span>
#include <vector>

#include "isa/instruction.hpp"

namespace whittle::isa {

/// Turns an encoding as the spec writes it, first unit highest, into what a little-endian load of its bytes gives.
Bits to_memory_order(const Form& form, Bits written);

/// The bits of a number that the encoding holds. The others must be zero.
Bits encoded_bits(const Form& form, size_t operand);

/// Finds the hidden fields that encode the written arguments, and says whether the form allows those arguments. What
/// depends on a symbol, or on an address that is not given, is left for later. Of several encodings the lowest wins.
bool solve_fields(Instruction& instruction, std::optional<Bits> address = std::nullopt);

/// Computes the derived arguments from the encoded ones, and says whether the form allows the result.
bool derive_arguments(Instruction& instruction, Bits address = 0);

/// The bytes of an instruction without symbols, in memory order, or nothing if its arguments do not fit.
std::optional<Bits> encode(Instruction instruction, Bits address);

/// Decodes `bytes`, given in memory order, as an instruction of this form. A short form yields its full instruction.
std::optional<Instruction> decode(const Form& form, Bits bytes, Bits address);
/// `condition` is what a prefix gives the instruction.
std::optional<Instruction> decode(const Isa& isa, std::span<const uint8_t> bytes, Bits address,
                                  Condition condition = 0);

/// The index of the operand that is a label, or else the number of operands.
size_t label_operand(const Instruction& instruction);
/// The load that a pooled instruction assembles to, which is what its first bytes decode as.
Instruction load_of_pooled(Instruction pooled);

}  // namespace whittle::isa
