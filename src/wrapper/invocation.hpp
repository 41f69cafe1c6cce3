#pragma once

#include <optional>
#include <string>

#include "support/process.hpp"

namespace whittle::wrapper {

/// How a compiler's driver has called its assembler.
class Invocation {
 public:
  /// Reads the environment too.
  explicit Invocation(Command given);

  /// The path of GCC's real cc1, cc1plus or lto1.
  std::string find_compiler_proper(const std::string& name) const;
  /// The path of the real assembler. It may take a run of the driver to find out.
  std::string find_assembler() const;
  /// All that `find_assembler` goes by, but for the options.
  Command surroundings() const;

  /// The assembler's arguments, without the input.
  Command without_input() const;
  /// The same without the output either, and with response files opened.
  Command assembler_options() const;

  Command arguments;
  /// The one file to assemble, or "-" for standard input. There is none in a call such as `as --version`.
  std::optional<std::string> input;
  std::string output;
  std::string compiler;
  /// Those of its options that may bear on the choice of registers, instructions or assembler.
  Command compiler_options;

 private:
  /// The program that the driver would run under this name if there were no wrapper.
  std::string ask_driver_for(const std::string& program) const;

  size_t output_at_ = 0;  ///< The position of `-o`.
};

/// Runs a program in place of this one.
[[noreturn]] void become(const std::string& program, Command arguments);

}  // namespace whittle::wrapper
