#pragma once

#include "elf/addresses.hpp"
#include "elf/layout.hpp"

namespace whittle::elf {

/// The jump tables among some items that hold distances, and stand right after the instruction that jumps by them. No
/// relocation shows those, in an object or in a linked program. They come by their addresses, without labels.
std::map<Bits, Addresses::Table> inline_tables(const Object& object, const Section& section,
                                               std::span<const Item> items);

}  // namespace whittle::elf
