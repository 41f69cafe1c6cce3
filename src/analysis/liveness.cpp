#include "analysis/liveness.hpp"

#include <ranges>

namespace whittle::analysis {

Liveness::Liveness(const Function& function, const Cfg& cfg, const Contract& contract)
    : function_(function), cfg_(cfg), contract_(contract) {
  solve();
}

Liveness::Liveness(const Function& function, const Cfg& cfg, const Contract& contract, const StackAnalysis& stack,
                   IgnoredReads ignored)
    : function_(function), cfg_(cfg), contract_(contract), stack_(&stack), ignored_(std::move(ignored)) {
  solve();
}

void Liveness::solve() {
  before_.resize(function_.insns.size());
  before_.push_back(everything_);
  cfg_.solve_backward([&](size_t node) {
    const RegSet live = through(node, after(node, node));
    return std::exchange(before_[node], live) != live;
  });
}

RegSet Liveness::at_exit(size_t node) const {
  const Node& jump = cfg_[node];
  ExitKind kind = jump.names_function() ? ExitKind::TailCall : ExitKind::Other;
  if (jump.transfer == Transfer::Return) kind = ExitKind::Return;
  switch (stack_ == nullptr ? kind : stack_->exit_kind(node)) {
    case ExitKind::Return: return contract_.at_return;
    case ExitKind::TailCall: return contract_.at_tail_call(jump);
    case ExitKind::Other: break;
  }
  return everything_;
}

RegSet Liveness::when_taken(size_t node) const {
  const Node& jump = cfg_[node];
  switch (jump.transfer) {
    case Transfer::None: return {};
    case Transfer::Branch: return before_[jump.target.value_or(0)];
    case Transfer::Table: {
      RegSet live = jump.may_leave ? everything_ : RegSet();
      for (const Case& one : jump.cases) live |= before_[one.insn];
      return live;
    }
    case Transfer::Return:
    case Transfer::Exit: return at_exit(node);
    case Transfer::Call: break;
  }
  const Callee callee = contract_.callee(jump);
  // An unwinder restores the saved registers of a call that does not return.
  const RegSet later = jump.next ? before_[*jump.next] : contract_.target->abi.saved;
  return callee.reads | ((later | (jump.landing ? before_[*jump.landing] : RegSet())) & callee.passes);
}

RegSet Liveness::after(size_t node) const {
  const Node& jump = cfg_[node];
  const bool may_pass =
      jump.next && (jump.transfer != Transfer::Call || !function_.insns[node].effect->jumps.is_ones());
  return when_taken(node) | (may_pass ? before_[*jump.next] : RegSet()) | contract_.reserved;
}

RegSet Liveness::after(size_t node, size_t insn) const {
  const Node& own = cfg_[node];
  if (insn + 1 == node + own.size) return after(node);
  const bool may_skip_slot = own.next && !function_.insns[node].effect->skips_slot.is_zero();
  return through(node + 1, after(node)) | (may_skip_slot ? before_[*own.next] : RegSet());
}

RegSet Liveness::through(size_t insn, RegSet live) const {
  const isa::Effect& effect = *function_.insns[insn].effect;
  if (effect.event != isa::Event::None && effect.event != isa::Event::Trap) return everything_;
  const auto ignored = ignored_.find(insn);
  return (live & ~effect.written) | (ignored == ignored_.end() ? effect.reads : effect.reads & ~ignored->second) |
         contract_.reserved;
}

}  // namespace whittle::analysis
