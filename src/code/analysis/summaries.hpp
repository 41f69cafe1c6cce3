#pragma once

#include "code/analysis/contract.hpp"

namespace whittle::code {

/// A function of a file, with its control flow if that is understood.
struct Body {
  const Function* function = nullptr;
  std::optional<Flow> flow{};

  /// The nodes that call, or leave the function by other means than a return, each with its number.
  std::vector<std::pair<size_t, Node>> calls() const;
  /// Whether control may pass into whatever follows the function. A call or a system call at the very end is one that
  /// does not come back.
  bool runs_off() const;
};

std::vector<Body> bodies_of(const Module& module);

/// What a call to each name does, as far as the file's code and the ABI show it without a compiler's facts. The summary
/// of a function of the file holds on all paths through it.
///
/// Under `Unknowns::Worst`, a function whose symbol is global may be replaced when it is linked, so a call to it may
/// also do whatever one to an external function does.
Callees summaries_of(const Module& module, std::span<const Body> bodies, const Knowledge& knowledge);

/// The functions of a file whose address an instruction or a literal takes. A compiler may know that a call through a
/// register goes there.
std::set<std::string> addressed_functions(const Module& module);

}  // namespace whittle::code
