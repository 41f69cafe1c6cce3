#pragma once

#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <fmt/format.h>

#include <string>
#include <vector>

#include "asm/read/module.hpp"
#include "support/files.hpp"

namespace whittle::test {

/// A file of the source tree.
inline std::string source_path(std::string_view relative) { return fmt::format("{}/{}", WHITTLE_SOURCE, relative); }

/// A built-in target, or "toy8" from tests/data.
const isa::Target& target(const std::string& name);
std::vector<std::string> built_in_targets();

inline bool is_riscv(const isa::Isa& isa) { return isa.spec.name == "rv32" || isa.spec.name == "rv64"; }

/// Multiplies the number of seeded cases. The environment's WHITTLE_TEST_SCALE sets it, for the full suite.
int scale();

/// A file that defines the function `f` with this body, in which delay slots are explicit.
std::string function_text(const isa::Target& target, std::string_view body);
std::unique_ptr<assembly::Module> module_of(const isa::Target& target, std::string text);

struct Outcome {
  int status = 0;
  std::string out;
  std::string errors;
};
/// Runs a whittle command in this process.
Outcome whittle(const std::vector<std::string>& words);

inline bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

}  // namespace whittle::test
