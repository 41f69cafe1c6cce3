#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace whittle::report {

/// A C file, cut into its top-level pieces so that one function can be shown, or compiled, without the others.
class Excerpts {
 public:
  struct Piece {
    std::string_view text;     ///< With the comments before it.
    std::string_view defines;  ///< The name of a function, if it defines one.
  };

  /// The text must outlive this.
  explicit Excerpts(std::string_view source);

  const std::vector<Piece>& pieces() const { return pieces_; }
  /// The piece that defines a function, and then those of the functions that it needs. There are none if the
  /// definition cannot be seen, as when a macro makes it.
  std::vector<size_t> pieces_for(std::string_view symbol) const;

 private:
  std::vector<Piece> pieces_;
  std::multimap<std::string_view, size_t> definitions_;
  std::vector<size_t> shared_;  ///< The functions that tables and macros name.
};

}  // namespace whittle::report
