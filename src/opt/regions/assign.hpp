#pragma once

#include "opt/regions/dag.hpp"

namespace whittle::opt {

/// A use that cannot have its value in the register that the value is in. A copy for that use would mend it.
struct Conflict {
  const Dag::Node* node = nullptr;  ///< Null for an exit.
  size_t index = 0;                 ///< The port, or the exit.
  RegSet wanted;                    ///< Where the use can have it.
};

struct Assignment {
  std::vector<isa::Instruction> code;  ///< Empty if there are conflicts.
  std::vector<Conflict> conflicts;
};

/// Chooses registers for nodes that run in this order, adding no instruction. It gives nothing if copies would not
/// help, as when two values need one accumulator at once. With `compacts`, it takes the time to make short forms fit.
std::optional<Assignment> assign_registers(const Dag& dag, std::span<const Dag::Node* const> order, bool compacts);

}  // namespace whittle::opt
