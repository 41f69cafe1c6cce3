#pragma once

#include <string>

#include "code/elf/file.hpp"
#include "isa/target.hpp"

namespace whittle::report {

/// The code sections of an object, an instruction to a line, with symbols and relocations.
std::string disassembly(const code::elf::Object& object, const isa::Target& target);

}  // namespace whittle::report
