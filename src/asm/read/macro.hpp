#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/error.hpp"

namespace whittle::assembly {

/// The values of a macro's parameters, by name. That of "@" is the number of the expansion.
using Bindings = std::map<std::string, std::string, std::less<>>;

/// A macro of GNU as.
class Macro {
 public:
  /// `heading` is what follows `.macro`.
  Macro(std::string_view heading, std::string text, const Location& where);

  /// Throws `InputError` for arguments that the assembler refuses, and `Unsupported` for those that assemblers read in
  /// different ways.
  Bindings bind(std::string_view arguments, const Location& where) const;

  std::string name;
  std::string body;

 private:
  struct Parameter {
    std::string name;
    std::string otherwise{};
    bool is_required = false;
    bool takes_rest = false;
  };
  std::vector<Parameter> parameters_;
};

/// Takes one argument from the start of `text`, with the comma or the space after it, and gives it without its quotes.
std::string take_argument(std::string_view& text);

/// `body` with each `\NAME` replaced. It stops early once that is longer than `most`.
std::string fill_in(std::string_view body, const Bindings& bindings, size_t most);

}  // namespace whittle::assembly
