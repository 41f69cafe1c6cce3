#include "opt/align_loops.hpp"

#include "analysis/cfg.hpp"

namespace whittle::opt {

bool pads_loops(const FunctionContext& context) {
  const isa::Isa& isa = context.isa;
  return context.goal == sim::Goal::Speed && context.model.target().core.straddle > 0 && isa.has_short_forms() &&
         !isa.dialect.align_code.empty() && context.shared.runs(kAlignLoops) && !context.settings.has_only_rules;
}

void align_loops(const FunctionContext& context, ir::Function& function) {
  if (!pads_loops(context)) return;
  for (ir::Instruction& insn : function.insns) insn.is_padded = false;
  const analysis::Cfg cfg(function, context.model.target());
  if (!cfg.has_loop()) return;
  for (const size_t node : cfg.order()) {
    const std::optional<size_t> head = cfg[node].target;
    // Other code may know where the function starts, and time what is pinned.
    if (!head || *head == 0 || *head >= function.insns.size() || !cfg.goes_back(node, *head)) continue;
    ir::Instruction& insn = function.insns[*head];
    insn.is_padded = insn.bytes() > context.isa.granule && !insn.is_aligned && !insn.is_pinned;
  }
  function.relax();
}

}  // namespace whittle::opt
