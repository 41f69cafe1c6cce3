#pragma once

#include <string>

#include "support/process.hpp"

/// The syntax of the command lines of GCC and Clang. What each option means is listed in isa-specs/options.
namespace whittle {

/// Each `@FILE` is replaced by the words of that file.
Command with_response_files_opened(const Command& words);

/// The options that may bear on the code that a compiler makes, in order, each as one word. An option for the assembler
/// comes as `-Wa,OPTION`, however it was given.
Command code_options(const Command& words);

/// The last -O option; `-O0` if there is none.
std::string optimization_level(const Command& options);

/// Whether a level is one for debugging: `-O0` or `-Og`.
inline bool is_debug_level(const std::string& level) { return level == "-O0" || level == "-Og"; }

}  // namespace whittle
