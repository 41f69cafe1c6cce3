#pragma once

#include "analysis/stack.hpp"

namespace whittle::analysis {

/// Which registers hold a value that may still be needed.
class Liveness {
 public:
  /// By instruction, the registers that do not count as read there.
  using IgnoredReads = std::map<size_t, RegSet>;

  /// Heuristic liveness, for proposing changes. It trusts each jump that looks like a return or a tail call to be one.
  Liveness(const Function& function, const Cfg& cfg, const Contract& contract);
  /// Sound liveness, for proofs. Everything is live at an exit that `stack` does not show to be a return or a tail
  /// call.
  Liveness(const Function& function, const Cfg& cfg, const Contract& contract, const StackAnalysis& stack,
           IgnoredReads ignored = {});

  /// The registers live before a node. One past the last instruction stands for running off the function's end.
  const RegSet& before(size_t node) const { return before_[node]; }
  /// After a node and its slot have run, wherever they go.
  RegSet after(size_t node) const;
  /// After the first instruction of a node, or after its slot.
  RegSet after(size_t node, size_t insn) const;
  /// The registers live at the node's destination if it jumps.
  RegSet when_taken(size_t node) const;

 private:
  void solve();
  RegSet at_exit(size_t node) const;
  RegSet through(size_t insn, RegSet live) const;

  const Function& function_;
  const Cfg& cfg_;
  const Contract& contract_;
  const StackAnalysis* stack_ = nullptr;
  IgnoredReads ignored_;
  RegSet everything_ = contract_.target->isa->writable();
  std::vector<RegSet> before_;
};

}  // namespace whittle::analysis
