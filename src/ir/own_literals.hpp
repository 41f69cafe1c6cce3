#pragma once

#include "ir/function.hpp"

namespace whittle::ir {

/// Splits an operand such as `.L7+4` into its label and its offset.
std::optional<std::pair<std::string, Bits>> label_plus(const Term& address);

/// For each of its own literals that a function names, which words it uses.
std::map<std::string, std::vector<bool>> words_in_use(const Function& function);
/// The bytes of those words.
unsigned bytes_of_own_literals(const Function& function);

}  // namespace whittle::ir
