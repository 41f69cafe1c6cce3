#pragma once

#include <map>
#include <string>
#include <string_view>

namespace whittle::report {

/// The functions that a C file defines, each with the comments before it.
class Excerpts {
 public:
  /// The text must outlive this.
  explicit Excerpts(std::string_view source);

  /// It is empty if the definition cannot be seen, as when a macro makes it.
  std::string_view definition_of(std::string_view symbol) const;

 private:
  std::map<std::string_view, std::string_view> definitions_;
};

/// One function of a preprocessed C file, with only the declarations and the other functions that it needs. If its
/// definition cannot be seen, the whole file.
std::string with_its_needs(std::string_view preprocessed, std::string_view symbol);

}  // namespace whittle::report
