#pragma once

#include <absl/container/flat_hash_map.h>

#include "heuristic/blocks_of.hpp"

// Where setting flags makes an instruction shorter, blocks hold it without them, so that no pass has to work around
// flags that nothing reads. `ir::Layout` sets them again wherever they are dead.

namespace whittle::heuristic {

/// Finds whether flags are live by following the code from a point, which seldom goes far. Unlike `Liveness` it keeps
/// nothing about the graph, so it is right after any change.
class FlagLiveness {
 public:
  /// Both must outlive it.
  FlagLiveness(const ir::BlockGraph& graph, const analysis::Contract& contract) : graph_(graph), contract_(contract) {}

  bool is_any_live_after(ir::Position at, const RegSet& flags) const;

 private:
  struct Use {
    RegSet reads;
    RegSet kills;
  };
  Use use_of(const ir::Instruction& insn, bool is_call) const;

  const ir::BlockGraph& graph_;
  const analysis::Contract& contract_;
  /// What callees do with flags takes long to look up.
  mutable absl::flat_hash_map<std::shared_ptr<const isa::Effect>, Use> calls_;
};

/// The graph with each short instruction that sets only dead flags replaced by its twin that sets none.
ir::BlockGraph without_dead_flags(ir::BlockGraph graph, const analysis::Contract& contract);

}  // namespace whittle::heuristic
