#pragma once

#include <memory>

#include "analysis/contract.hpp"
#include "sim/cost.hpp"
#include "verify/prover.hpp"

namespace whittle::opt {

/// Whether new code has more branches than the old, or more of some instruction whose timing depends on data. This is
/// the part of `LeakCheck` that costs nothing.
bool has_more_leaks(const sim::Cost& version, const sim::Cost& original);

/// Finds out whether a version of a function shows more of its data through timing than the original does.
///
/// A leak is a branch's condition, an instruction's cycles if they depend on data, or an address outside the frame. Any
/// value may be secret. So each leak of a version needs a counterpart in the original: one that is proved to be the
/// same, or, where a loop or a join of paths hides what a value is, one that is computed from the same inputs.
class LeakCheck {
 public:
  /// All of the arguments must outlive this.
  LeakCheck(const sim::Model& model, verify::Prover& prover, const ir::Function& original,
            const analysis::Contract& contract);
  ~LeakCheck();
  LeakCheck(const LeakCheck&) = delete;
  LeakCheck& operator=(const LeakCheck&) = delete;

  bool finds_new_leak(const ir::Function& version);

 private:
  class Comparison;
  std::unique_ptr<Comparison> comparison_;
};

}  // namespace whittle::opt
