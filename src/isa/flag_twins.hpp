#pragma once

#include "isa/instruction.hpp"

// Flag twins are two forms with the same operands and results, of which one sets flags too: `add` and `adds`, say. On
// some machines only that one has a short form, so code is shorter where flags are dead.

namespace whittle::isa {

/// The form whose mnemonic has one more letter, and that has the same operands and sets flags. Null if there is none,
/// or if `form` sets flags itself. Any letter counts, so that a spec need not name it: the meanings show which it is.
const Form* flag_setting_twin(const Form& form);

/// The instruction that does the same and sets flags too, in its shortest form.
std::optional<Instruction> with_flags(const Instruction& instruction);
/// The instruction that does the same but sets no flags, in its shortest form.
std::optional<Instruction> without_flags(const Instruction& instruction);

/// The flags to which an instruction gives a new value.
RegSet flags_changed_by(const Effect& effect, const Isa& isa);

}  // namespace whittle::isa
