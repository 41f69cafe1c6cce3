#pragma once

#include <optional>

#include "rules/rule.hpp"

namespace whittle::rules {

/// What the names of a rule stand for in one piece of code.
struct Binding {
  std::vector<Reg> registers;   ///< One for each variable.
  std::vector<Bits> constants;  ///< One for each constant.
  RegSet dead{};
  isa::Argument label{};
};

/// The registers that a rule names or implies, whatever its variables are.
RegSet fixed_registers(const Rule& rule);

/// The value of a term of the rule.
Bits evaluate(const Rule& rule, const Term& term, const Binding& binding);

/// Lines of the rule as instructions, with short forms where they fit. There are none if one cannot be encoded.
std::optional<std::vector<isa::Instruction>> instantiate(const Rule& rule, const Lines& lines, const Binding& binding);

/// Whether `code` is an instance of the rule's match, whatever the conditions say.
bool is_instance(const Rule& rule, std::span<const isa::Instruction* const> code);

/// How `code` is an instance of the rule's match, if it is one and meets the conditions where `dead` are dead. Scratch
/// variables get the first of `spare` that will do.
std::optional<Binding> bind(const Rule& rule, std::span<const isa::Instruction* const> code, const RegSet& dead,
                            std::span<const Reg> spare);

/// An instance that meets the conditions, with as few registers dead as may be: the rule's own example if that is one,
/// or else any that seeded trials find.
std::optional<Binding> example_of(const Rule& rule, const isa::Abi& abi);

}  // namespace whittle::rules
