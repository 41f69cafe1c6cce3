#pragma once

#include "heuristic/blocks_of.hpp"

namespace whittle::heuristic {

/// For each register, the bits that may still be needed. A value that only feeds itself around a loop has none.
struct DemandedBits {
  std::vector<Bits> masks;

  Bits operator[](Reg reg) const { return reg < masks.size() ? masks[reg] : 0; }
  bool operator==(const DemandedBits&) const = default;
};

/// What is needed outside the function, if a terminator leaves it.
RegSet live_outside(const ir::Terminator& end, const analysis::Contract& contract);

/// What is still needed at each point of a function. `Need` is a `RegSet` for liveness, or `DemandedBits`.
template <typename Need>
class BackwardAnalysis {
 public:
  /// The graph and the contract must outlive it.
  BackwardAnalysis(const ir::BlockGraph& graph, const FlowGraph<BlockId>& flow, const analysis::Contract& contract);

  const Need& on_entry(BlockId id) const { return on_entry_[id]; }
  /// References last until the next `update`.
  const Need& before(Position at) const { return within(at.block)[at.index]; }
  /// After a terminator, wherever it goes.
  const Need& after(Position at) const { return within(at.block)[at.index + 1]; }
  RegSet outside(const ir::Terminator& end) const { return live_outside(end, contract_); }

  /// Follows a change of the graph. What was needed on entry to a block still counts as needed.
  void update(const ir::Change& change);

 private:
  Need on_exit(BlockId id) const;
  Need solve(BlockId id, std::vector<Need>* steps) const;
  void step_back(const ir::Instruction& insn, bool is_call, Need& need) const;
  const std::vector<Need>& within(BlockId id) const;

  const ir::BlockGraph& graph_;
  const analysis::Contract& contract_;
  const isa::Isa& isa_;
  RegSet everything_;
  ir::PerBlock<Need> on_entry_;
  mutable ir::PerBlock<std::vector<Need>> within_;  ///< Empty until it is asked for.
};

using Liveness = BackwardAnalysis<RegSet>;
using Demands = BackwardAnalysis<DemandedBits>;

/// Turns the bits that are needed after an instruction into those that are needed before it.
void demand_inputs(const isa::Isa& isa, const isa::Effect& effect, DemandedBits& bits);

}  // namespace whittle::heuristic
