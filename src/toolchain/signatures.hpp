#pragma once

#include "analysis/contract.hpp"
#include "elf/file.hpp"
#include "ipa/contracts.hpp"

namespace whittle::toolchain {

/// What the debug information of an object says. It is empty if there is none that can be read.
struct Declarations {
  /// Those of its external functions. Others are left out, since a compiler may change how they are called.
  std::map<std::string, ipa::Signature> signatures;
  bool has_volatile = false;
  isa::RegSet reserved;  ///< The registers of global register variables.
};

/// If the object's ABI `may_differ` from the target's, nothing is assumed about where floats go.
Declarations read_declarations(const elf::Object& object, const isa::Target& target, bool may_differ);

}  // namespace whittle::toolchain
