#pragma once

#include "asm/read/module.hpp"

namespace whittle::batch {

/// By function, the bytes of read-only data that only it needs, such as its table or its strings. Its literals are left
/// out, since they count with its code, and so is data that other files can name.
std::map<std::string, int> own_data_bytes(const assembly::Module& module, bool is_lifted);

}  // namespace whittle::batch
