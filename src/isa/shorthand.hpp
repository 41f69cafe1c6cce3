#pragma once

#include "isa/form.hpp"

namespace whittle::isa {

struct Instruction;

/// Maps the operands of a short form or an idiom to those of a full form, in both directions. For example, `c.add a, b`
/// is `add a, a, b`. "Short form" below includes idioms.
struct Shorthand {
  /// Where an operand of the full form comes from.
  struct Source {
    int operand = -1;  ///< An operand of the short form, or -1.
    Bits value = 0;    ///< The fixed value, if `operand` is -1.
  };
  const Form* short_form = nullptr;
  const Form* full = nullptr;
  std::vector<Source> sources;
};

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
/// The first short form that can express an instruction, or null.
const Form* short_form_of(const Instruction& instruction, std::optional<Bits> address = std::nullopt);

}  // namespace whittle::isa
