#pragma once

#include <span>

#include "elf/addresses.hpp"
#include "toolchain/input.hpp"

namespace whittle::toolchain {

/// An object file or a linked program, with what its debug information says. A function with several names takes one
/// that is `wanted`.
Input read_object(const elf::Object& object, const isa::Target& target, std::span<const std::string> wanted = {},
                  const elf::Addresses& addresses = {});

/// A linked program, to be run. Its functions are only read if one of them is `wanted`.
Input read_program(const elf::Object& object, const isa::Target& target, std::span<const std::string> wanted);

/// Whether an object defines one of `names`.
bool defines(const elf::Object& object, std::span<const std::string> names);

/// Adds the members that define what `inputs` use and lack, as a linker does. The order of archives does not matter.
void add_needed(std::vector<const elf::Object*> members, const isa::Target& target, std::vector<Input>& inputs);

}  // namespace whittle::toolchain
