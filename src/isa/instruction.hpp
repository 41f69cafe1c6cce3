#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "isa/isa.hpp"

namespace whittle::isa {

/// An operand that only the linker can turn into a number.
struct Symbolic {
  Term value;  ///< In terms of `symbol`s.
  std::string text;
};

/// The variable for a symbol's address.
inline Term symbol(const std::string& name, unsigned word) {
  return term::variable(name, word, term::VariableKind::Symbol);
}
/// The name of the symbol that `value` is the address of, if it is just that.
inline std::optional<std::string> symbol_name(const Term& value) {
  return value.is(term::VariableKind::Symbol) ? std::optional(value.name()) : std::nullopt;
}

/// The argument that is a symbol's address plus an offset, such as `.L7+4`.
std::shared_ptr<const Symbolic> symbolic(const std::string& name, unsigned word, Bits offset = 0);

struct Argument {
  Bits value = 0;  ///< A number, a register's index, or the bits of a list.
  std::shared_ptr<const Symbolic> symbolic{};

  bool operator==(const Argument& other) const {
    return symbolic && other.symbolic ? symbolic->value == other.symbolic->value
                                      : symbolic == other.symbolic && value == other.value;
  }
};

using Arguments = absl::InlinedVector<Argument, 4>;

struct Instruction {
  const Form* form = nullptr;
  Arguments arguments;  ///< One per operand of the form.

  const Form* short_form = nullptr;  ///< The short (compressed) form that encodes it, if any.
  bool is_long = false;              ///< Whether its text forbids a short form, by `Dialect::long_suffix`.
  Term place{};  ///< Its own address in terms of symbols, if it computes with that and a label says what it is.

  bool operator==(const Instruction& other) const { return form == other.form && arguments == other.arguments; }
  template <typename State>
  friend State AbslHashValue(State state, const Instruction& instruction) {  // NOLINT(readability-identifier-naming)
    for (const auto& [value, symbolic] : instruction.arguments)
      state = State::combine(std::move(state), symbolic ? symbolic->value.hash() : value);
    return State::combine(std::move(state), instruction.form);
  }
  unsigned bytes() const { return (short_form == nullptr ? form : short_form)->bytes; }
  bool has_symbol() const {
    return std::ranges::any_of(arguments, [](const Argument& argument) { return argument.symbolic != nullptr; });
  }
  bool uses(const Port& port) const { return port.list < 0 || (arguments[port.list].value >> port.bit & 1) != 0; }
  Reg register_at(const Port& port) const {
    return port.operand < 0 ? port.fixed : static_cast<Reg>(arguments[port.operand].value + port.part);
  }
};

/// What one instruction does, in terms of each `Register::value`, `Isa::pc` and symbols.
struct Effect : Actions {
  std::vector<std::pair<Reg, Term>> writes;
  RegSet reads;
  RegSet written;
  std::optional<Reg> link{};  ///< The register in which it leaves a return address, if it is a call.

  bool touches_memory() const { return !accesses.empty(); }
  bool transfers() const { return target || event != Event::None || rotation; }
};

Effect effect_of(const Instruction& instruction, Hazards hazards = Hazards::Clear);

/// As `effect_of`, but cached.
std::shared_ptr<const Effect> shared_effect_of(const Instruction& instruction);

/// Rewrites a term over a form's operands and ports into one over the instruction's arguments and registers.
Term instantiate(const Instruction& instruction, const Term& generic);

}  // namespace whittle::isa
