#pragma once

#include <string>
#include <vector>

namespace whittle::misses {

/// A way to make a C file shorter.
struct Cut {
  size_t start = 0;
  size_t size = 0;
  std::string replacement{};
};

/// The cuts that respect the file's syntax, the largest first: runs of declarations, statements, members, elements and
/// operands of `&&` and `||`; the head of an `if` or a loop; the body of a function. Then come those that make it
/// plainer: a prototype for parameters in the old style, and a type for its `typedef`.
std::vector<Cut> cuts_of(std::string_view source);

/// Without the declarations that nothing uses. Functions that other files could call stay, and so do the members of
/// structures, unless `moves_members`.
std::string without_unused(std::string source, bool moves_members);

}  // namespace whittle::misses
