#pragma once

#include <functional>

#include "analysis/cfg.hpp"

namespace whittle::analysis {

/// Finds the nodes reachable from the start of a function. `node_at` describes one instruction in isolation. Each
/// indirect jump is classified as a return, a table jump or an exit by tracing where its address came from.
std::vector<Node> explore(const Function& function, const isa::Abi& abi, const std::function<Node(size_t)>& node_at);

/// The instruction of a label that a table or a handler names. Throws `Unsupported` if the function has lost it.
size_t insn_of(const Function& function, const std::string& label);

/// The register that `first` sets to the address after `jump`, if it does and `jump` follows it at once.
std::optional<Reg> hand_made_link(const Instruction& first, const Instruction& jump);

/// Whether control cannot run into an instruction, or off the function's end, from the one before.
bool ends_path(const Function& function, size_t insn);

}  // namespace whittle::analysis
