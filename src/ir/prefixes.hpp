#pragma once

#include "ir/function.hpp"

// A `Function` has its prefixes, as the machine does. Blocks and fragments leave them out, since each predicated
// instruction says its own condition.

namespace whittle::ir {

/// Puts a prefix before each run of predicated instructions that lacks one. A run ends with a jump or a call, and must
/// have no label within it. `insn_of` gives the instruction of a line, and `Line{instruction}` makes one. Throws
/// `Unsupported` if no prefix has an instruction's condition.
template <typename Line, typename InsnOf>
void add_prefixes(std::vector<Line>& lines, InsnOf insn_of) {
  constexpr size_t kLongestRun = 8;
  isa::PrefixState state;
  for (size_t at = 0; at < lines.size(); state.pass(insn_of(lines[at++]).instruction.form)) {
    const Instruction& first = insn_of(lines[at]);
    if (state.condition() != 0 || !first.is_covered()) continue;
    isa::Conditions run;
    for (size_t next = at; next < lines.size() && insn_of(lines[next]).is_covered() && run.size() < kLongestRun;
         ++next) {
      run.push_back(insn_of(lines[next]).instruction.form->condition);
      if (insn_of(lines[next]).effect->target) break;
    }
    const isa::Form* const form = first.instruction.form->isa->prefixes().longest_for(run);
    if (form == nullptr) throw Unsupported("no prefix has the condition of one of its instructions");
    lines.insert(lines.begin() + static_cast<ptrdiff_t>(at),
                 Line{Instruction({.form = form, .arguments = {}}, first.statement)});
  }
}

}  // namespace whittle::ir
