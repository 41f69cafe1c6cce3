#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ir/function.hpp"

namespace whittle::sim {

/// How often the instructions of a program ran.
class Profile {
 public:
  struct Count {
    uint64_t runs = 0;
    uint64_t taken = 0;  ///< The runs in which it jumped.
  };
  struct Line {
    std::string mnemonic;
    Count count;
  };
  struct Function {
    int64_t cycles = 0;       ///< Without those of its callees.
    std::vector<Line> lines;  ///< One for each machine instruction, whether it ran or not.
  };

  /// Throws `InputError` for anything but the `text()` of a profile.
  static Profile parse(const std::string& file, std::string_view text);
  std::string text() const;

  bool has_run(const std::string& name) const { return functions.contains(name); }
  /// A count for each instruction of a function. There are none if it never ran, or if what ran under its name was
  /// other code. The profile may be of a linked program, in which the tools have expanded, shortened and padded the
  /// instructions.
  std::optional<std::vector<Count>> counts_of(const ir::Function& function) const;

  std::multimap<std::string, Function> functions;  ///< Those that ran.
};

}  // namespace whittle::sim
