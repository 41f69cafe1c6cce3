#pragma once

#include "code/analysis/contract.hpp"
#include "code/elf/file.hpp"

namespace whittle::toolchain {

/// What the debug information of an object says. It is empty if there is none that can be read.
struct Declarations {
  /// Those of its external functions. Others are left out, since a compiler may change how they are called.
  std::map<std::string, code::Signature> signatures;
  bool has_volatile = false;
  isa::RegSet reserved;  ///< The homes of global register variables.
};

/// If the object's ABI `may_differ` from the target's, nothing is assumed about where floats go.
Declarations read_declarations(const code::elf::Object& object, const isa::Target& target, bool may_differ);

}  // namespace whittle::toolchain
