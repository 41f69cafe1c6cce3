#include "code/liveness.hpp"

#include <ranges>

#include "term/walk.hpp"

namespace whittle::code {
namespace {

bool reaches_stack(const isa::Effect& effect, const isa::Isa& isa, const isa::Abi& abi) {
  return effect.touches_memory() && term::mentions(effect.accesses[0].address, isa.registers[abi.stack_pointer].value);
}

}  // namespace

RegSet saved_by(const Function& function, const isa::Abi& abi) {
  RegSet stored;
  RegSet loaded;
  for (const Step& step : function.steps) {
    const isa::Effect& effect = *step.effect;
    if (!reaches_stack(effect, *function.isa, abi)) continue;
    if (effect.accesses[0].is_store) {
      stored |= effect.reads;
    } else {
      loaded |= effect.written;
    }
  }
  return stored & loaded & abi.saved;
}

Liveness::Liveness(const Function& function, const Flow& flow, const Contract& contract, Mode mode)
    : function_(function),
      flow_(flow),
      contract_(contract),
      mode_(mode),
      everything_(contract.target->isa->writable()),
      skipped_(mode == Mode::SkipSaves ? saved_by(function, contract.target->abi) : RegSet()),
      before_(function.steps.size()) {
  before_.push_back(everything_);
  for (bool changed = true; changed;) {
    changed = false;
    for (const size_t index : std::views::reverse(flow.order())) {
      const Node& node = flow[index];
      RegSet live = after(index);
      if (node.size == 2) {
        live = through(index + 1, live);
        if (node.next && !function.steps[index].effect->skips_slot.is_zero()) live |= before_[*node.next];
      }
      live = through(index, live);
      changed = std::exchange(before_[index], live) != live || changed;
    }
  }
}

RegSet Liveness::when_taken(size_t node) const {
  const Node& jump = flow_[node];
  switch (jump.transfer) {
    case Transfer::None: return {};
    case Transfer::Branch: return before_[jump.target.value_or(0)];
    case Transfer::Table: {
      RegSet live = jump.may_leave ? everything_ : RegSet();
      for (const Case& one : jump.cases) live |= before_[one.step];
      return live;
    }
    case Transfer::Return: return contract_.at_return;
    case Transfer::Exit:
      if (mode_ != Mode::Likely || !jump.names_function()) return everything_;
      return RegSet(contract_.callee(jump).reads | (contract_.at_return & contract_.callee(jump).passes))
          .set(contract_.target->abi.link);
    case Transfer::Call: break;
  }
  const Callee callee = contract_.callee(jump);
  // An unwinder restores the saved registers of a call that does not return.
  const RegSet later = jump.next ? before_[*jump.next] : contract_.target->abi.saved;
  return callee.reads | ((later | (jump.landing ? before_[*jump.landing] : RegSet())) & callee.passes);
}

RegSet Liveness::after(size_t node) const {
  const Node& jump = flow_[node];
  const bool may_pass =
      jump.next && (jump.transfer != Transfer::Call || !function_.steps[node].effect->jumps.is_ones());
  return when_taken(node) | (may_pass ? before_[*jump.next] : RegSet()) | contract_.reserved;
}

RegSet Liveness::through(size_t step, RegSet live) const {
  const isa::Effect& effect = *function_.steps[step].effect;
  const isa::Abi& abi = contract_.target->abi;
  if (effect.event != isa::Event::None && effect.event != isa::Event::Trap) return everything_;
  const bool saves = skipped_.any() && reaches_stack(effect, *function_.isa, abi) && effect.accesses[0].is_store;
  return (live & ~effect.written) | (saves ? effect.reads & ~skipped_ : effect.reads) | contract_.reserved;
}

}  // namespace whittle::code
