#pragma once

#include "code/elf/file.hpp"
#include "code/image.hpp"

namespace whittle::code::elf {

/// A statically linked program as it lies in memory when it starts.
Image load_program(const Object& object, const isa::Isa& isa);

}  // namespace whittle::code::elf
