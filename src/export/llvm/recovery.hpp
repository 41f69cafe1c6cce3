#pragma once

#include "export/llvm/flow.hpp"

namespace whittle::exporter::llvm {

/// Recovers a rule's constants from the immediates of a DAG. The DAG holds numbers that the match computes from its
/// constants, such as the sum of an upper and a lower part.
struct Recovery {
  /// For each constant of the rule: its example's value, or a term over one of the `immediate`s. It is only a guess,
  /// so a pattern must check that these give its numbers again.
  std::vector<Term> constants;
  std::vector<size_t> fixed;  ///< The constants that keep their example's value.
};

/// The variable for the value that the DAG has in place of `numbers[index]`.
inline Term immediate(size_t index, unsigned word) { return term::variable(fmt::format("@k{}", index), word); }

/// The constants of `fixed` keep their example's value in any case.
Recovery recover(const Flow& flow, std::span<const Term> numbers, std::vector<size_t> fixed = {});

}  // namespace whittle::exporter::llvm
