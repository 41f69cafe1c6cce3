#pragma once

#include "code/contract.hpp"

namespace whittle::code {

/// The callee-saved registers that a function both stores on the stack and loads from there.
RegSet saved_by(const Function& function, const isa::Abi& abi);

/// Which registers hold a value that may still be needed.
class Liveness {
 public:
  enum class Mode : uint8_t {
    Safe,
    SkipSaves,  ///< Saving a register on the stack does not count as needing it.
    Likely,     ///< A jump to a named function is taken for a call and a return. A proof must bear that out.
  };

  Liveness(const Function& function, const Flow& flow, const Contract& contract, Mode mode = Mode::Safe);

  /// Before a node; or, one past the last step, off the function's end.
  const RegSet& before(size_t node) const { return before_[node]; }
  /// After a node and its slot have run, wherever they go.
  RegSet after(size_t node) const;
  /// Where it goes if it jumps.
  RegSet when_taken(size_t node) const;

 private:
  RegSet through(size_t step, RegSet live) const;

  const Function& function_;
  const Flow& flow_;
  const Contract& contract_;
  Mode mode_;
  RegSet everything_;
  RegSet skipped_;  ///< Those that a store to the stack does not need.
  std::vector<RegSet> before_;
};

}  // namespace whittle::code
