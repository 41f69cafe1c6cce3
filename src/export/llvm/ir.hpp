#pragma once

#include <set>

#include "export/llvm/flow.hpp"

namespace whittle::exporter::llvm {

/// Functions of LLVM IR.
struct Functions {
  std::string text{};
  std::set<std::string> declarations{};  ///< Of the intrinsics that they call.

  std::string whole() const { return fmt::format("{}\n{}", text, fmt::join(declarations, "")); }
};

/// `@src` and `@tgt`, for any constants that the rule allows, with the registers of `example`. They give each live
/// register that either side writes, each access, and whether the branch is taken. Neither has poison or undefined
/// behaviour where the rule's conditions hold. Throws `Unsupported`.
Functions pair_of(const rules::Rule& rule, const rules::Binding& example);

/// A function that does what the match does in the rule's example, as a front end would write it. Throws `Unsupported`.
Functions example_function(const Flow& flow, const std::string& name, bool for_size);

}  // namespace whittle::exporter::llvm
