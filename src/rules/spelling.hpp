#pragma once

#include <string_view>

#include "isa/isa.hpp"
#include "support/error.hpp"

namespace whittle::rules {

/// An instruction of a rule, with its operands still as text: "%a", "{i + 1}", "@to", or as in assembly.
struct Spelled {
  const isa::Form* form = nullptr;
  std::vector<std::string> operands{};  ///< One per operand of the form.

  bool operator==(const Spelled&) const = default;
};

/// The first spelling of the spec that fits wins. An alias counts if it stands for one instruction and computes
/// nothing. Throws `InputError` if none fits.
Spelled read_spelling(const isa::Isa& isa, std::string_view text, const Location& where);

/// Text that reads as `line` again, by an idiom if there is one.
std::string spell(const Spelled& line);

/// The value of an operand that is a plain number, or the index of one that is a register's name.
std::optional<term::Bits> literal_of(const isa::Isa& isa, const isa::Operand& operand, std::string_view text);

}  // namespace whittle::rules
