#pragma once

#include "elf/addresses.hpp"
#include "elf/labels.hpp"

namespace whittle::elf {

/// The functions and the data of a linked program. The entries of its jump tables are left out.
data::Map map_of_program(const Layout& layout, const Labels& labels, const std::map<Bits, Addresses::Table>& tables);

}  // namespace whittle::elf
