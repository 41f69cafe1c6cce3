#pragma once

#include "code/analysis/liveness.hpp"

namespace whittle::code {

/// Which bits of each register may still be needed. A value that serves only itself, around a loop, has none.
class Demands {
 public:
  using Masks = std::vector<Bits>;

  Demands(const Function& function, const Flow& flow, const Contract& contract, const Liveness& liveness);

  /// After a step has run. One that cannot be reached has no masks.
  const Masks& after(size_t step) const { return after_[step]; }
  /// Before a node; or, one past the last step, off the function's end.
  const Masks& before(size_t node) const { return before_[node]; }

 private:
  Masks leaving(size_t node) const;
  Masks through(size_t step, Masks masks) const;

  const Function& function_;
  const Flow& flow_;
  const Contract& contract_;
  const Liveness& liveness_;
  std::vector<Masks> before_;
  std::vector<Masks> after_;
};

}  // namespace whittle::code
