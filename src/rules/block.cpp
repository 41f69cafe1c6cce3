#include "rules/block.hpp"

#include "support/text.hpp"

namespace whittle::rules {
namespace {

/// Whether an instruction and a later one may trade places. Accesses keep their order, since any of them may be
/// volatile.
bool commute(const Block& block, size_t early, size_t late) {
  const isa::Effect& a = *block.insns[early].effect;
  const isa::Effect& b = *block.insns[late].effect;
  const RegSet both = a.written & b.written & block.live_after[late];
  const auto shields = [&](const isa::Effect& access, const isa::Effect& other) {
    return access.touches_memory() && (other.touches_memory() || (other.written & block.fixed).any());
  };
  return ((a.written & b.reads) | (b.written & a.reads) | both).none() && !shields(a, b) && !shields(b, a) &&
         a.event == isa::Event::None && b.event == isa::Event::None;
}

RegSet live_before(const isa::Effect& effect, const RegSet& after) { return (after & ~effect.written) | effect.reads; }

std::vector<term::Bits> addresses_in(const ir::Function& function) {
  std::vector<term::Bits> addresses{0};
  for (const ir::Instruction& insn : function.insns) addresses.push_back(addresses.back() + insn.bytes());
  return addresses;
}

std::optional<term::Bits> distance_of(std::optional<size_t> target, size_t from,
                                      std::span<const term::Bits> addresses) {
  return target && *target < addresses.size() ? std::optional(addresses[*target] - addresses[from]) : std::nullopt;
}

}  // namespace

std::vector<Block> blocks_of(const ir::Function& function, const analysis::Cfg& cfg, const analysis::Liveness& liveness,
                             const analysis::Contract& contract, const std::function<bool(size_t)>& can_edit) {
  const RegSet fixed = RegSet(contract.reserved).set(contract.target->abi.stack_pointer);
  const std::vector<term::Bits> addresses = addresses_in(function);
  std::vector<Block> blocks;
  for (const auto& [first, last] : cfg.blocks()) {
    for (size_t node = first; node < last; node += cfg[node].size) {
      const isa::Effect& effect = *function.insns[node].effect;
      if (function.insns[node].is_pinned || function.insns[node].is_glued || (can_edit && !can_edit(node))) continue;
      if (effect.transfers() && cfg[node].transfer != analysis::Transfer::Branch) continue;
      if (blocks.empty() || node == first || blocks.back().first + blocks.back().insns.size() != node)
        blocks.push_back({.first = node, .insns = {}, .live_after = {}, .fixed = fixed});
      Block& block = blocks.back();
      block.insns = std::span(function.insns).subspan(block.first, block.insns.size() + 1);
      RegSet live = liveness.after(node);
      if (cfg[node].size == 2)
        live = live_before(*function.insns[node + 1].effect, live) | (effect.skips_slot.is_zero() ? RegSet() : live);
      block.live_after.push_back(live | fixed);
      block.distance = distance_of(cfg[node].target, node, addresses);
    }
  }
  return blocks;
}

std::vector<Window> windows_of(const Block& block, const std::vector<size_t>& insns) {
  bool can_rise = true;
  bool can_sink = !block.insns[insns.back()].effect->transfers();
  RegSet live_if_sunk = block.live_after[insns.back()];
  for (size_t other = insns.back(); other-- > insns.front();) {
    if (contains(insns, other)) continue;
    for (const size_t own : insns)
      (own < other ? can_rise : can_sink) &= commute(block, std::min(own, other), std::max(own, other));
    live_if_sunk = live_before(*block.insns[other].effect, live_if_sunk) | block.fixed;
  }
  std::vector<Window> windows;
  if (can_rise) windows.push_back({.insns = insns, .place = insns.back(), .live = block.live_after[insns.back()]});
  if (can_sink && insns.back() - insns.front() >= insns.size())
    windows.push_back({.insns = insns, .place = insns.front(), .live = live_if_sunk});
  return windows;
}

}  // namespace whittle::rules
