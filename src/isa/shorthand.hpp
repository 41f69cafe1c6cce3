#pragma once

#include "isa/form.hpp"

namespace whittle::isa {

struct Instruction;

/// How an idiom or a short form corresponds to a full form, operand by operand, so that it works both ways.
struct Shorthand {
  /// What stands at an operand of the full form.
  struct Source {
    int operand = -1;  ///< Of the brief form.
    Bits value = 0;    ///< Otherwise.
  };
  const Form* brief = nullptr;
  const Form* full = nullptr;
  std::vector<Source> sources;
};

/// A line that a brief form stands for, spelled with the operands of that.
class LongLine {
 public:
  LongLine(const Form& brief, const Syntax& line);
  /// The correspondence, if the line has the syntax of `full`.
  std::optional<Shorthand> correspond(const Form& full) const;

 private:
  const Form& brief_;
  std::string text_;
};

/// The instruction in the brief form, if that can say it. Without an address, any label is within reach.
std::optional<Instruction> abbreviate(const Shorthand& shorthand, const Instruction& full,
                                      std::optional<Bits> address = std::nullopt);
/// Whether the brief form could say the instruction if its registers were chosen for that.
bool fits_with_other_registers(const Shorthand& shorthand, Instruction full);
/// The full instruction that a brief one stands for.
std::optional<Instruction> spell_out(const Shorthand& shorthand, const Instruction& brief, Bits address);

/// The instruction as an assembler that picks short forms would encode it. One with a symbol stays as it is.
Instruction shortened(Instruction instruction);
/// The first short form that can say an instruction, if one can.
const Form* short_form_of(const Instruction& instruction, std::optional<Bits> address = std::nullopt);

}  // namespace whittle::isa
