#pragma once

#include <functional>

#include "code/analysis/flow.hpp"

namespace whittle::code {

/// The nodes that can be reached from the start of a function, given what each step says of itself. A jump to a
/// computed address is told to be a return, a jump through a table or an exit by following where the address came from.
std::vector<Node> explore(const Function& function, const isa::Abi& abi, const std::function<Node(size_t)>& node_at);

/// The step of a label that a table or a handler names. Throws `Unsupported` if the function has lost it.
size_t step_of(const Function& function, const std::string& label);

/// The register that `first` sets to the address after `jump`, if it does and `jump` follows it at once.
std::optional<Reg> hand_made_link(const Step& first, const Step& jump);

/// Whether control cannot run into a step, or off the function's end, from the one before.
bool ends_path(const Function& function, size_t step);

}  // namespace whittle::code
