#pragma once

#include "analysis/liveness.hpp"

namespace whittle::heuristic {

using isa::Reg;
using isa::RegSet;
using term::Bits;
using term::Term;

/// Which bits of each register may still be needed. A value that serves only itself, around a loop, has none.
class Demands {
 public:
  using Masks = std::vector<Bits>;

  Demands(const ir::Function& function, const analysis::Cfg& cfg, const analysis::Contract& contract,
          const analysis::Liveness& liveness);

  /// After an instruction has run. One that cannot be reached has no masks.
  const Masks& after(size_t insn) const { return after_[insn]; }
  /// Before a node; or, one past the last instruction, off the function's end.
  const Masks& before(size_t node) const { return before_[node]; }

 private:
  Masks leaving(size_t node) const;
  Masks through(size_t insn, Masks masks) const;

  const ir::Function& function_;
  const analysis::Cfg& cfg_;
  const analysis::Contract& contract_;
  const analysis::Liveness& liveness_;
  std::vector<Masks> before_;
  std::vector<Masks> after_;
};

}  // namespace whittle::heuristic
