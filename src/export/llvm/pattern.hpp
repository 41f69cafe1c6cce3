#pragma once

#include <set>

#include "export/llvm/flow.hpp"

namespace whittle::exporter::llvm {

struct Pattern {
  std::string name;
  std::string source;               ///< The DAG that it matches.
  std::string result;               ///< The instructions that it selects.
  std::string predicates;           ///< As a TableGen list has them.
  std::string own_records;          ///< Those that no other pattern uses. Their names start with its name.
  std::set<std::string> fragments;  ///< Records that it shares with other patterns, and that must come before it.
  std::string fixed;                ///< The constants that it takes only at their example's values, as "i = 3".
};

/// Throws `Unsupported`, with the reason, if the rule has none.
Pattern pattern_of(const Flow& flow, const Port& port, const std::string& name);

}  // namespace whittle::exporter::llvm
