#include "heuristic/demands.hpp"

#include <ranges>

#include "term/demand.hpp"

namespace whittle::heuristic {

namespace {

void add_masks(Demands::Masks& masks, const Demands::Masks& more) {
  for (size_t reg = 0; reg < more.size(); ++reg) masks[reg] |= more[reg];
}

void add_whole(Demands::Masks& masks, const RegSet& registers) {
  for (const Reg reg : isa::members(registers)) masks[reg] = ~Bits{0};
}

}  // namespace

Demands::Demands(const ir::Function& function, const analysis::Cfg& cfg, const analysis::Contract& contract,
                 const analysis::Liveness& liveness)
    : function_(function),
      cfg_(cfg),
      contract_(contract),
      liveness_(liveness),
      before_(function.insns.size()),
      after_(function.insns.size()) {
  before_.emplace_back(function.isa->registers.size(), ~Bits{0});
  std::vector<Masks> last(function.insns.size());
  for (bool changed = true; std::exchange(changed, false);) {
    for (const size_t node : std::views::reverse(cfg.order())) {
      Masks masks = leaving(node);
      const std::optional<size_t> next = cfg[node].next;
      if (cfg[node].size == 1 && masks == last[node]) continue;
      last[node] = masks;
      if (cfg[node].size == 2) {
        after_[node + 1].resize(masks.size());
        add_masks(after_[node + 1], masks);
        masks = through(node + 1, std::move(masks));
        if (next && !function.insns[node].effect->skips_slot.is_zero()) add_masks(masks, before_[*next]);
      }
      after_[node].resize(masks.size());
      add_masks(after_[node], masks);
      masks = through(node, std::move(masks));
      add_masks(masks, before_[node]);
      changed = changed || (masks != before_[node] && cfg.has_loop());
      before_[node] = std::move(masks);
    }
  }
}

Demands::Masks Demands::leaving(size_t node) const {
  const analysis::Node& own = cfg_[node];
  Masks masks(function_.isa->registers.size());
  add_whole(masks, RegSet(contract_.reserved).set(contract_.target->abi.stack_pointer));
  const bool calls = own.transfer == analysis::Transfer::Call;
  if (own.transfer != analysis::Transfer::Branch) add_whole(masks, liveness_.when_taken(node));
  if (!calls || !function_.insns[node].effect->jumps.is_ones()) {
    for (const size_t successor : own.successors()) add_masks(masks, before_[successor]);
  }
  return masks;
}

Demands::Masks Demands::through(size_t insn, Masks masks) const {
  const isa::Effect& effect = *function_.insns[insn].effect;
  if (effect.event != isa::Event::None && effect.event != isa::Event::Trap) return before_.back();
  term::TermMap<Bits> wanted;
  isa::Actions::each_term(effect, [&](const Term& part) {
    if (!part.is_const()) term::add_demands(part, ~Bits{0}, wanted);
  });
  for (const auto& [reg, value] : effect.writes) {
    if (const Bits mask = std::exchange(masks[reg], 0) & term::ones(value.width()))
      term::add_demands(value, mask, wanted);
  }
  for (const Reg reg : isa::members(effect.reads)) masks[reg] |= wanted[function_.isa->registers[reg].value];
  return masks;
}

}  // namespace whittle::heuristic
