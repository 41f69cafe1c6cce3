#pragma once

#include "asm/read/module.hpp"

namespace whittle::assembly {

/// Finds the functions of a module whose lines have been read, and what stands in the way of changing each.
///
/// A function starts at a label in a code section that is typed as a function, is global, is called, or comes first.
/// It ends at its `.size` or other end directive, or where the next one starts.
void split_functions(Module& module);

/// The words of `text` that could be symbols. The first string ends the search.
std::vector<std::string_view> names_in(std::string_view text);
/// Whether such a word is no number.
bool is_symbol_word(std::string_view word);

}  // namespace whittle::assembly
