#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace whittle::report {

/// A directive, a declaration, a definition or a statement of C.
struct Piece {
  std::string_view text;     ///< With the comments and the white space before it.
  std::string_view defines;  ///< The name of a function, if it defines one.
};

/// Cuts up a file, or what stands between two braces. An `else` starts a piece of its own.
std::vector<Piece> pieces_of(std::string_view text);

/// The names that a piece of preprocessed C declares for what follows it: functions, variables, types, tags and
/// enumerators. It may give too many, and for a statement it gives some that are only used. For
/// `enum e { a, b } v;` they are `e`, `a`, `b` and `v`.
std::vector<std::string_view> names_declared_by(const Piece& piece);

/// A declaration of a function without `static` and `inline`, so that the compiler keeps it though nothing calls it.
std::string made_external(std::string_view declaration);

}  // namespace whittle::report
