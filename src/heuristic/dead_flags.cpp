#include "heuristic/dead_flags.hpp"

#include "heuristic/liveness.hpp"
#include "ir/patch.hpp"
#include "isa/flag_twins.hpp"

namespace whittle::heuristic {

FlagLiveness::Use FlagLiveness::use_of(const ir::Instruction& insn, bool is_call) const {
  const isa::Effect& effect = *insn.effect;
  if (effect.event != isa::Event::None && effect.event != isa::Event::Trap) return {.reads = ~RegSet(), .kills = {}};
  if (!is_call) return {.reads = effect.reads, .kills = effect.written};
  const auto [known, is_new] = calls_.try_emplace(insn.effect);
  if (is_new) {
    const analysis::Callee callee = contract_.callee(analysis::call_node(insn, contract_.target->abi));
    known->second = {.reads = effect.reads | callee.reads, .kills = effect.jumps.is_ones() ? ~callee.passes : RegSet()};
  }
  return known->second;
}

bool FlagLiveness::is_any_live_after(ir::Position at, const RegSet& flags) const {
  if ((flags & contract_.reserved).any()) return true;
  absl::InlinedVector<std::pair<ir::Position, RegSet>, 4> pending{{{.block = at.block, .index = at.index + 1}, flags}};
  absl::flat_hash_map<BlockId, RegSet> followed;
  while (!pending.empty()) {
    auto [from, left] = pending.back();
    pending.pop_back();
    const ir::Block& block = graph_[from.block];
    for (size_t index = from.index; index < block.size() && left.any(); ++index) {
      const Use use = use_of(block[index], index < block.body.size() && block[index].effect->target);
      if ((use.reads & left).any()) return true;
      left &= ~use.kills;
    }
    if (left.none()) continue;
    if ((live_outside(block.end, contract_) & left).any()) return true;
    for (const BlockId next : block.end.successors()) {
      RegSet& known = followed[next];
      if ((left & ~known).any()) pending.push_back({{.block = next, .index = 0}, left & ~known});
      known |= left;
    }
  }
  return false;
}

ir::BlockGraph without_dead_flags(ir::BlockGraph graph, const analysis::Contract& contract) {
  const isa::Isa& isa = *graph.function().isa;
  const FlagLiveness liveness(graph, contract);
  ir::Patch patch(graph);
  for (const BlockId id : graph.in_order()) {
    for (ir::Position at{.block = id}; at.index < graph[id].body.size(); ++at.index) {
      ir::Instruction insn = graph[at];
      if (insn.is_frozen || (insn.effect->written & isa.flags).none()) continue;
      std::optional<isa::Instruction> twin = isa::without_flags(insn.instruction);
      // Nothing is gained by changing an instruction that is long either way.
      if (!twin || std::min(twin->bytes(), insn.bytes()) > isa.granule ||
          liveness.is_any_live_after(at, isa::flags_changed_by(*insn.effect, isa)))
        continue;
      insn.instruction = *std::move(twin);
      insn.effect = shared_effect_of(insn.instruction);
      patch.replace(at, std::move(insn));
    }
  }
  graph.apply(std::move(patch));
  return graph;
}

}  // namespace whittle::heuristic
