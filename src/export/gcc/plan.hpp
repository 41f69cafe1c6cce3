#pragma once

#include "export/gcc/derive.hpp"
#include "rules/binding.hpp"

namespace whittle::exporter::gcc {

/// A rule as GCC is to apply it.
struct Plan {
  const rules::Rule* rule = nullptr;
  std::string name;                          ///< Safe in a file's name, a string and a regular expression.
  std::vector<std::vector<Spelling>> match;  ///< All the spellings of each line.
  std::vector<Footprint> footprints;         ///< Those of the same lines.
  std::vector<Spelling> replace;
  std::vector<Term> written;     ///< The registers that either side writes.
  std::vector<Term> conditions;  ///< The rule's, and that both sides can be encoded.
  /// A condition under which it saves bytes, or saves instructions without adding bytes. This makes rewriting
  /// terminate.
  Term gains;
  Term gains_in_full;  ///< The same without short forms.
  bool costs_cycles = false;
  rules::Binding example;  ///< An instance in which it gains and no earlier rule applies.
};

/// Throws `Unsupported`, with the reason, for a rule that has no form. `earlier` are those that GCC tries first.
Plan plan_for(const rules::Rule& rule, const isa::Target& target, const Port& port, std::span<const Plan> earlier);

/// Whether GCC would rewrite exactly this code, with `dead` dead after it.
bool applies(const Plan& plan, std::span<const isa::Instruction> code, const RegSet& dead, const isa::Abi& abi);

}  // namespace whittle::exporter::gcc
