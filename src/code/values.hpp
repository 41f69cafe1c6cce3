#pragma once

#include "code/contract.hpp"
#include "term/walk.hpp"

namespace whittle::code {

/// What the registers hold at each step of a function, as terms over their values on entry and over unknowns.
///
/// It takes the frame to be private, and expects of a callee only what the ABI promises.
class Values {
 public:
  using Registers = std::vector<Term>;
  /// What is known of one step. For a delay slot that is also a branch's target, it holds either way.
  struct Known {
    Registers before;
    std::vector<std::pair<Reg, Term>> writes;
    std::vector<std::optional<int64_t>> offsets;  ///< For each access, from the stack pointer on entry if it is there.
  };

  Values(const Function& function, const Flow& flow, const Contract& contract);

  /// It is empty for a step that cannot be reached.
  const Known& operator[](size_t step) const { return steps_[step]; }

 private:
  struct State {
    Registers registers;
    std::map<int64_t, Term> slots;  ///< By offset. They do not overlap.
  };

  Term unknown(unsigned width);
  void forget(State& state, const RegSet& registers);
  void merge(State& state, const State& other);
  /// Carries out an access, and gives its offset if it is to the stack.
  std::optional<int64_t> make(const isa::Access& access, term::Substitution& now, State& state);
  void run(size_t index, State& state);

  const Function& function_;
  const Contract& contract_;
  std::vector<Known> steps_;
  int unknowns_ = 0;
};

}  // namespace whittle::code
