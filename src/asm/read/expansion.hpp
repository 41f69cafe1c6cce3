#pragma once

#include "asm/read/source.hpp"

namespace whittle::assembly {

/// What the assembler is told on its command line.
struct Reading {
  bool is_preprocessed = false;  ///< Whether source locations follow the preprocessor's line markers.
  std::vector<std::string> include_folders{};
  std::vector<std::pair<std::string, std::string>> symbols{};  ///< Those that are defined before the file starts.
};

inline constexpr size_t kMaxSourceBytes = size_t{64} << 20;
inline constexpr size_t kMaxNesting = 100;
inline constexpr size_t kMaxExpandedStatements = 500'000;
inline constexpr size_t kMaxExpandedBytes = size_t{32} << 20;

/// The path of a file that a statement includes. The assembler looks in the working folder and in those of `-I`. That
/// of the statement's own file comes last.
std::optional<std::string> find_included(const std::string& name, const Location& where, const Reading& reading);

/// Splits a file into statements, and expands its macros, repetitions, conditionals, includes and register aliases.
/// From the first that cannot be expanded, the statements stay as they are and `Source::doubt` says why.
Source expand_source(std::string file, std::string text, const isa::Isa& isa, const Reading& reading);

}  // namespace whittle::assembly
