#pragma once

#include "ir/function.hpp"

namespace whittle::ir {

/// Splits an operand such as `.L7+4` into its label and its offset.
std::optional<std::pair<std::string, Bits>> label_plus(const Term& address);

/// How near the load must follow the instruction that gives it the address of a literal.
inline constexpr size_t kFurthestLoad = 8;
/// The loads from the address that the first instruction of `code` puts in a register, if nothing else can see it: the
/// next instruction that uses the register only loads from it, and overwrites it. For example:
///
///     adr r1, .L5; ldmia r1, {r0, r1}
std::vector<isa::Access> loads_through(std::span<const Instruction> code);

/// For each of its own literals that a function names, which words it uses.
std::map<std::string, std::vector<bool>> words_in_use(const Function& function);
/// The bytes of those words.
unsigned bytes_of_own_literals(const Function& function);

}  // namespace whittle::ir
