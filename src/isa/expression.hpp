#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "isa/isa.hpp"

namespace whittle::isa {

/// Gives the value of a name in an operand: a 64-bit constant, or a word-wide term over `symbol`s. Names include
/// "." and references to numbered labels, such as "1f".
using Resolver = std::function<Term(std::string_view name)>;

/// The value of an assembler expression.
struct Number {
  Term value;                   ///< A 64-bit constant, or a word-wide term.
  bool is_relocated = false;    ///< Whether `value` is instead the result of a relocation operator, at its own width.
  bool fits_any_width = false;  ///< Whether that is an operator which the spec lacks, so that `value` is just a symbol.
};

bool is_symbol_character(char c);
/// Whether the name of a symbol stands for the result of a relocation operator that the spec lacks.
inline bool is_unknown_relocation(std::string_view symbol) { return symbol.starts_with('%'); }

/// Reads an expression in GNU as's notation from the start of `text`, and removes it from there. Names of registers
/// are no symbols, unless `any_name` is set or a relocation operator encloses them.
std::optional<Number> read_expression(const Isa& isa, std::string_view& text, const Resolver& resolve, bool any_name);

}  // namespace whittle::isa
