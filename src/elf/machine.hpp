#pragma once

#include "elf/file.hpp"
#include "isa/catalog.hpp"

namespace whittle::elf {

/// The target that a file says it is for: the one that fits the most of its objects. A user's own come first.
std::string choose_target(const File& file, const isa::Catalog& catalog);

/// Fails if a file is clearly for another machine than the target's. A machine that no spec knows is accepted.
void check_target(const File& file, const isa::Target& target, const isa::Catalog& catalog);

}  // namespace whittle::elf
