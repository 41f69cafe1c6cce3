#pragma once

#include "store/records.hpp"
#include "support/text.hpp"

/// Results as a store holds them, made by hand.
namespace whittle::test {

/// Each instruction takes four bytes and one cycle.
inline store::Code code_of(const std::string& instructions) {
  store::Code code;
  for (const std::string& text : split(instructions, ";"))
    code.lines.push_back({.text = text,
                          .bytes = 4,
                          .cycles = 1,
                          .role = text.starts_with("mv") ? store::Role::Copy : store::Role::Compute});
  code.cycles = code.instructions = static_cast<int>(code.lines.size());
  code.bytes = 4 * code.instructions;
  return code;
}

inline store::Function function_of(const std::string& name, const std::string& original, const std::string& best = "") {
  using enum store::Function::Status;
  return {.name = name,
          .status = best.empty() ? Unchanged : Changed,
          .original = code_of(original),
          .best = code_of(best),
          .proved_by = "luck"};
}

inline store::Result result_of(const std::string& compiler, std::vector<store::Function> functions) {
  return {.name = {.input = "k.c", .target = "toy", .compiler = compiler, .flags = "-O2", .goal = "size"},
          .command = compiler + " -march=toy -O2",
          .compiler_version = compiler + " 1.2.3",
          .whittle = "0.1",
          .effort = 5,
          .functions = std::move(functions)};
}

/// Text that would do harm in a page, a spreadsheet or a terminal.
inline constexpr const char* kHostile = "=1+1\"</script><img src=x onerror=\"document.title='hacked'\">|*\x1b";

}  // namespace whittle::test
