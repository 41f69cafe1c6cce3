#pragma once

#include <string>
#include <vector>

namespace whittle::batch {

/// The text of a source file for a bug report: with those `headers` in place that it includes in quotes, unless they
/// are long.
std::string source_with_headers(const std::string& path, const std::vector<std::string>& headers);

}  // namespace whittle::batch
