#include "rules/block.hpp"

#include "support/text.hpp"

namespace whittle::rules {
namespace {

/// Whether a step and a later one may trade places. Accesses keep their order, since any of them may be volatile.
bool commute(const Block& block, size_t early, size_t late) {
  const isa::Effect& a = *block.steps[early].effect;
  const isa::Effect& b = *block.steps[late].effect;
  const RegSet both = a.written & b.written & block.live_after[late];
  const auto shields = [&](const isa::Effect& access, const isa::Effect& other) {
    return access.touches_memory() && (other.touches_memory() || (other.written & block.fixed).any());
  };
  return ((a.written & b.reads) | (b.written & a.reads) | both).none() && !shields(a, b) && !shields(b, a) &&
         a.event == isa::Event::None && b.event == isa::Event::None;
}

RegSet live_before(const isa::Effect& effect, const RegSet& after) { return (after & ~effect.written) | effect.reads; }

}  // namespace

std::vector<Block> blocks_of(const code::Function& function, const code::Flow& flow, const code::Liveness& liveness,
                             const code::Contract& contract, const std::function<bool(size_t)>& can_edit) {
  const RegSet fixed = RegSet(contract.reserved).set(contract.target->abi.stack_pointer);
  std::vector<Block> blocks;
  for (const auto& [first, last] : flow.blocks()) {
    for (size_t node = first; node < last; node += flow[node].size) {
      const isa::Effect& effect = *function.steps[node].effect;
      if (function.steps[node].is_pinned || function.steps[node].is_glued || (can_edit && !can_edit(node))) continue;
      if (effect.transfers() && flow[node].transfer != code::Transfer::Branch) continue;
      if (blocks.empty() || node == first || blocks.back().first + blocks.back().steps.size() != node)
        blocks.push_back({.first = node, .steps = {}, .live_after = {}, .fixed = fixed});
      Block& block = blocks.back();
      block.steps = std::span(function.steps).subspan(block.first, block.steps.size() + 1);
      RegSet live = liveness.after(node);
      if (flow[node].size == 2)
        live = live_before(*function.steps[node + 1].effect, live) | (effect.skips_slot.is_zero() ? RegSet() : live);
      block.live_after.push_back(live | fixed);
    }
  }
  return blocks;
}

std::vector<Window> windows_of(const Block& block, const std::vector<size_t>& steps) {
  bool can_rise = true;
  bool can_sink = !block.steps[steps.back()].effect->transfers();
  RegSet live_if_sunk = block.live_after[steps.back()];
  for (size_t other = steps.back(); other-- > steps.front();) {
    if (contains(steps, other)) continue;
    for (const size_t own : steps)
      (own < other ? can_rise : can_sink) &= commute(block, std::min(own, other), std::max(own, other));
    live_if_sunk = live_before(*block.steps[other].effect, live_if_sunk) | block.fixed;
  }
  std::vector<Window> windows;
  if (can_rise) windows.push_back({.steps = steps, .place = steps.back(), .live = block.live_after[steps.back()]});
  if (can_sink && steps.back() - steps.front() >= steps.size())
    windows.push_back({.steps = steps, .place = steps.front(), .live = live_if_sunk});
  return windows;
}

}  // namespace whittle::rules
