#pragma once

#include <string>
#include <vector>

#include "toolchain/compiler.hpp"

namespace whittle::toolchain {

/// What the options of a build demand of new code.
struct Restrictions {
  std::string refusal;                ///< If it is set, no code may change, and this says which option is the cause.
  std::vector<std::string> withheld;  ///< The mnemonics of the instructions that must not be added.
  bool forbids_literals = false;      ///< Whether new code must not load a constant from among the code.
  isa::RegSet reserved;

  /// Whether new code may add literals, if these options say. They do not for code that was not compiled with them.
  std::optional<bool> allows_literals(bool is_compiled) const {
    return forbids_literals || is_compiled ? std::optional(!forbids_literals) : std::nullopt;
  }
};

/// Looks up the options of a build's compiler and assembler in the lists of isa-specs/options. One that is in no list
/// is refused, unless the target itself names it.
Restrictions restrictions_of(const isa::Target& target, const Build& build);

}  // namespace whittle::toolchain
