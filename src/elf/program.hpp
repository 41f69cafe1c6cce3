#pragma once

#include "elf/file.hpp"
#include "link/image.hpp"

namespace whittle::elf {

/// A statically linked program as it lies in memory when it starts.
linker::Image load_program(const Object& object, const isa::Target& target);

}  // namespace whittle::elf
