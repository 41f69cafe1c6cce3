#pragma once

#include "export/llvm/ir.hpp"

namespace whittle::exporter::llvm {

/// A rule's example, compiled to see whether the compiler already does as well as the replacement.
struct Trial {
  enum class Verdict : uint8_t { NotChecked, Gets, Misses };

  Flow flow;
  std::string name;  ///< Of its function.
  bool for_size = false;
  Functions function{};
  Verdict verdict = Verdict::NotChecked;
  std::string obstacle{};             ///< Why it was not checked.
  std::vector<std::string> output{};  ///< The compiler's output, without the lines that match `Port::idle`.
};

/// Throws `Unsupported` if the example cannot be a function whose code is just the rule's.
Trial trial_of(const Flow& flow, const std::string& name, const isa::Target& target);

/// Compiles all the functions and gives each its verdict. Throws `InputError` if a `compiler` is given and fails.
void run_trials(std::span<Trial* const> trials, const isa::Target& target, const Port& port, const Command& compiler);

/// A test for lit that passes if the compiler gets the rule. Throws `Unsupported` if none could tell.
std::string test_of(const Trial& trial, const isa::Target& target, const Port& port, const Command& compiler);

}  // namespace whittle::exporter::llvm
