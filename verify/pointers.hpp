#pragma once

#include "ir/function.hpp"

namespace whittle::verify {

using term::Term;

/// The three ways to form a pointer from a symbol, as in `g + 4`, `g + 1` and `adr r0, g`.
enum class PointerForm : uint8_t { EvenOffset, OddOffset, FromProgramCounter };

/// How a function forms pointers from each symbol that may be a function.
///
/// Proofs take `g + 1` for one more than `g`. Where a pointer to code carries the processor's state, that may be wrong:
/// if `g` is a Thumb function, the linker sets bit 0 of both, and `adr r0, g` may lack that bit.
class PointerForms {
 public:
  explicit PointerForms(const ir::Function& function);

  /// A symbol that this function and its replacement name in more than one form, unless it is known to be data.
  std::optional<std::string> ambiguous_with(const ir::Function& replacement) const;

 private:
  void note(const ir::Literals& literals, const Term& value, bool is_relative);

  std::map<std::string, std::set<PointerForm>> by_symbol_;
  bool is_compiled_;
};

}  // namespace whittle::verify
