#pragma once

#include <string>
#include <string_view>

namespace whittle::exporter {

/// No line of an export is longer, even behind the '+' of a patch.
inline constexpr size_t kLongestLine = 119;

/// Breaks the long lines of some C, or of RTL, where they are least deep in parentheses.
std::string wrapped_code(std::string_view text);

/// A comment whose lines start with `mark`. Control characters become spaces.
std::string wrapped_comment(std::string_view mark, std::string text);

}  // namespace whittle::exporter
