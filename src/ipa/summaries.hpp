#pragma once

#include "ipa/contracts.hpp"

namespace whittle::ipa {

/// A function of a file, with its control flow if that is understood.
struct Body {
  const ir::Function* function = nullptr;
  std::optional<analysis::Cfg> cfg{};

  /// The nodes that call, or leave the function by other means than a return, each with its number.
  std::vector<std::pair<size_t, analysis::Node>> calls() const;
  /// Whether control may pass into whatever follows the function. A call or a system call at the very end is one that
  /// does not come back.
  bool runs_off() const;
};

std::vector<Body> bodies_of(const assembly::Module& module);

/// What a call to each name does, as far as the file's code and the ABI show it without a compiler's facts. The summary
/// of a function of the file holds on all paths through it.
///
/// Under `analysis::Unknowns::Worst`, a function whose symbol is global may be replaced when it is linked, so a call to
/// it may also do whatever one to an external function does.
analysis::Callees summaries_of(const assembly::Module& module, std::span<const Body> bodies,
                               const Knowledge& knowledge);

/// The functions of a file whose address an instruction or a literal takes. A compiler may know that a call through a
/// register goes there.
std::set<std::string> addressed_functions(const assembly::Module& module);

}  // namespace whittle::ipa
