#pragma once

#include "export/llvm/port.hpp"
#include "rules/binding.hpp"
#include "rules/trace.hpp"

namespace whittle::exporter::llvm {

/// A rule as a dataflow graph with one result, as a compiler sees it before register allocation.
struct Flow {
  const rules::Rule* rule = nullptr;
  rules::Binding example;       ///< All but the result is dead.
  std::optional<Reg> result{};  ///< There is none if the match ends in a store or a branch.
  Term demands{};               ///< The conditions on the rule's constants.

  // What the match does, with its accesses taken to be aligned.
  Term value{};  ///< Of the result.
  std::vector<isa::Access> accesses{};
  Term jumps{};               ///< Null without a branch.
  bool was_aligned = false;   ///< Whether the machine drops bits of an address that are now taken to be clear.
  std::vector<Reg> inputs{};  ///< The registers that the terms above read.
};

/// Throws `Unsupported`, with the reason, if the rule has no such form.
Flow flow_of(const rules::Rule& rule, const rules::Binding& example, const isa::Abi& abi);

/// The register that a line only copies to another, if it does.
std::optional<Reg> copied_by(const rules::Rule& rule, const rules::Line& line, const rules::Binding& binding);

/// Removes the masking from a shift amount: `n & 31` gives `n`. LLVM leaves oversized shifts undefined, so the
/// machine's shift is a valid implementation of the unmasked one.
Term uncut_amount(const Term& amount);

}  // namespace whittle::exporter::llvm
