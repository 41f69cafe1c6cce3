#pragma once

#include "asm/read/module.hpp"
#include "elf/addresses.hpp"

namespace whittle::elf {

/// An object as the assembly that it could have come from: relocations are symbolic operands, the targets of jumps have
/// labels, and pools are data. Of a linked program, only the code is taken, and only its `addresses` become symbols.
///
/// A function with several names takes one of the `preferred` if it can. Its `obstacle` is set if the assembly might
/// not capture all that its bytes do.
std::unique_ptr<assembly::Module> lift(const Object& object, const isa::Target& target,
                                       std::span<const std::string> preferred = {}, const Addresses& addresses = {});

}  // namespace whittle::elf
