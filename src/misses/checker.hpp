#pragma once

#include "batch/work.hpp"
#include "report/causes.hpp"
#include "toolchain/compiler.hpp"

/// Small tests that show a compiler's misses. docs/reports.md describes how they are made.
namespace whittle::misses {

/// A C file that shows a miss, and what whittle makes of it.
struct Test {
  std::string source;
  batch::Examined examined;
  size_t function = 0;  ///< The one that has the miss.

  const store::Function& missed() const { return examined.result.functions[function]; }
};

/// Tells whether a C file shows one miss: whether whittle finds a gain with its cause in what the compiler makes of it.
struct Checker {
  /// For the compiler and the settings of a result. It runs only the passes that the cause needs.
  static Checker for_setup_of(const store::Result& result, const report::Cause& cause);

  /// Throws `InputError` if the file does not compile.
  batch::Examined examine(const std::string& source) const;
  /// Nothing if the file does not compile, or draws one of `warnings`, or does not show the miss.
  std::optional<Test> check(const std::string& source) const;
  /// A quick `check` for a reducer. Many of its candidates give the same assembly, so the answer for each assembly is
  /// kept in the folder `cache`. The compiler's facts may differ all the same, so the final test still needs `check`.
  bool seems_to_show(const std::string& source, const std::filesystem::path& cache) const;
  /// Makes errors of the warnings that a file does not draw. A reducer would otherwise make undefined code of it.
  void heed_warnings(const std::string& source);

  std::string pack() const;
  static Checker unpack(const std::string& bytes);

  batch::Unit unit;
  report::Cause cause;
  Command warnings{};  ///< The compiler with the options for them, once `heed_warnings` has run.
};

isa::Target target_of(const batch::Unit& unit);

}  // namespace whittle::misses
