#pragma once

#include <string_view>
#include <vector>

namespace whittle::report {

/// Takes a word, a comment, a quotation, a line for the preprocessor, or else one character.
std::string_view take_token(std::string_view& rest);
/// Whether a token is white space or a comment.
bool is_blank(std::string_view token);
/// Whether a token is a name that a program has chosen, and neither a keyword nor a built-in function.
bool is_chosen_name(std::string_view token);
/// Those that are not blank.
std::vector<std::string_view> tokens_of(std::string_view text);

}  // namespace whittle::report
