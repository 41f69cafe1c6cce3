#pragma once

#include "rules/rule.hpp"

namespace whittle::rules {

/// A line's operands as its form holds them, over the constants and the indices of the variables.
struct Encoding {
  std::vector<Term> operands;  ///< One per operand of the form, at its width. A label's is null.
  Term numbers_fit;            ///< The condition that the form can encode these numbers.
  Term registers_fit;          ///< The condition that it allows these registers together, each being of its class.
};

/// Throws `Unsupported` if the numbers that a form can hold are too hard to describe.
Encoding encoding_of(const Line& line);

/// The condition that the immediates of all lines can be encoded.
Term numbers_fit(const Lines& lines);
/// The same for the registers.
Term registers_fit(const Lines& lines);

/// The condition that `index` is the index of a register in `set`.
Term is_among(const Term& index, const RegSet& set);
/// The reverse: those of `candidates` that meet a condition on one index.
RegSet registers_meeting(const Term& condition, const RegSet& candidates);

inline constexpr unsigned kSizeBits = 32;
/// The bytes of some lines, with short forms where they fit. A label is taken to be within their reach.
Term bytes_of(const Lines& lines);

/// An operand's bits as the word that is written for them.
Bits written_number(const isa::Operand& operand, Bits bits, unsigned word);

}  // namespace whittle::rules
