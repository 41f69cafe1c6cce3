#pragma once

#include "isa/form.hpp"

namespace whittle::isa {

struct Instruction;

// In this file, "short form" includes idioms.

/// The full instruction that a short form stands for, written with the short form's operands.
class LongLine {
 public:
  LongLine(const Form& short_form, const Syntax& line);
  /// The correspondence, if the line has the syntax of `full`.
  std::optional<Shorthand> correspond(const Form& full) const;

 private:
  const Form& short_form_;
  std::string text_;
};

/// The instruction in the short form, if that can express it. Without an address, any label counts as within reach.
std::optional<Instruction> abbreviate(const Shorthand& shorthand, const Instruction& full,
                                      std::optional<Bits> address = std::nullopt);
/// Whether the short form could express the instruction with a different choice of registers.
bool fits_with_other_registers(const Shorthand& shorthand, Instruction full);
/// The full instruction that a short one stands for.
std::optional<Instruction> spell_out(const Shorthand& shorthand, const Instruction& short_form, Bits address);

/// The instruction as an assembler that picks short forms would encode it. One with a symbol stays as it is.
Instruction shortened(Instruction instruction);
/// The first short form that can express an instruction, or null. One that `is_long` has none.
const Form* short_form_of(const Instruction& instruction, std::optional<Bits> address = std::nullopt);

}  // namespace whittle::isa
