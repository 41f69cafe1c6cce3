#pragma once

#include <filesystem>

#include "code/contract.hpp"

namespace whittle::toolchain {

/// What the debug information of an object file says about the registers of its external functions. Others are left
/// out, since a compiler may change how they are called. Relocations are not applied, so the names must stand
/// in the entries themselves and not in a string section. If the object's ABI `may_differ` from the target's,
/// nothing is assumed about where floats go.
std::map<std::string, code::Signature> read_signatures(const std::filesystem::path& object, const isa::Target& target,
                                                       bool may_differ);

}  // namespace whittle::toolchain
