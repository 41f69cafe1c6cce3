#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "store/records.hpp"

namespace whittle::report {

/// The mnemonic in a line of a listing, or ":" for a label.
std::string_view mnemonic_in(std::string_view line);

/// Lines up two listings: '=' takes a line from each, with the same mnemonic; '-' one of the old; '+' one of the new.
std::string align(const std::vector<std::string>& old_lines, const std::vector<std::string>& new_lines);
std::string align(const store::Code& old_code, const store::Code& new_code);

/// Two listings side by side, in rows of four cells: an old line, a mark, a new line, and the operands that differ, as
/// in "a1 -> a3". The marks are those of `diff -y`. Of long listings, only the changes and their neighbours are given.
std::vector<std::vector<std::string>> side_by_side(const std::vector<std::string>& old_lines,
                                                   const std::vector<std::string>& new_lines);

}  // namespace whittle::report
