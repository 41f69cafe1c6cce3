#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "support/process.hpp"

namespace whittle::wrapper {

/// The command line of a running process.
Command command_of(pid_t process);

/// How a compiler's driver has called its assembler.
class Invocation {
 public:
  /// Reads the environment too.
  explicit Invocation(Command given);

  /// The path of GCC's real cc1, cc1plus or lto1.
  std::string find_compiler_proper(const std::string& name) const;
  /// The path of the real assembler. It may take a run of the driver to find out.
  std::string find_assembler() const;
  /// The options and variables that `find_assembler` goes by.
  Command surroundings() const;
  /// The paths, and names on the PATH, at which a new program could take the place of the `assembler` that was found.
  Command assembler_candidates(const std::filesystem::path& assembler) const;

  /// The assembler's arguments, without the input.
  Command without_input() const;
  /// The same without the output either, and with response files opened.
  Command assembler_options() const;

  Command arguments;
  /// The one file to assemble, or "-" for standard input. There is none in a call such as `as --version`.
  std::optional<std::string> input;
  std::string output;
  std::string compiler;
  /// Those of its options that may bear on the code.
  Command compiler_options;

 private:
  /// The program that the driver would run under this name if there were no wrapper.
  std::string ask_driver_for(const std::string& program) const;
  /// What the driver prints for an option such as `-print-search-dirs`.
  std::string ask_compiler(const std::string& question) const;

  Command search_options_;  ///< Those that tell the driver where to look for the assembler.
  size_t output_at_ = 0;    ///< The position of `-o`.
};

/// Runs a program in place of this one.
[[noreturn]] void become(const std::string& program, Command arguments);

}  // namespace whittle::wrapper
