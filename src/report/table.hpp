#pragma once

#include <string>
#include <vector>

namespace whittle::report {

using Table = std::vector<std::vector<std::string>>;

/// The rows in aligned columns, each after `indent` spaces.
std::string tabulate(const Table& rows, size_t indent);

}  // namespace whittle::report
