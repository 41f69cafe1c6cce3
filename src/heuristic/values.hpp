#pragma once

#include <functional>

#include "analysis/contract.hpp"
#include "term/walk.hpp"

namespace whittle::heuristic {

using isa::Reg;
using isa::RegSet;
using term::Bits;
using term::Term;

/// What the registers hold at each instruction of a function, as terms over their values on entry and over unknowns.
///
/// It expects of a callee only what the ABI promises.
class Values {
 public:
  struct State {
    std::vector<Term> registers;
    std::map<int64_t, Term> slots{};  ///< By offset from the stack pointer on entry. They do not overlap.
    std::vector<Term> facts{};        ///< What the latest branches have shown to be true.

    /// The constant that the facts make of a value, or else the value.
    Term settled(const Term& value) const;
    bool are_equal(const Term& a, const Term& b) const { return a == b || settled(a) == settled(b); }
  };
  /// What is known of one instruction. For a delay slot that is also a branch's target, it holds either way.
  struct Known {
    State before;
    std::vector<std::pair<Reg, Term>> writes{};
    std::vector<std::optional<int64_t>>
        offsets{};  ///< For each access, from the stack pointer on entry if it is there.
    Term jumps{};
  };

  /// Whether nothing but the function itself can change the byte at an offset from the stack pointer on entry.
  using Privacy = std::function<bool(int64_t offset)>;
  static bool always(int64_t /*offset*/) { return true; }

  Values(const ir::Function& function, const analysis::Cfg& cfg, const analysis::Contract& contract,
         Privacy is_private = always, Privacy survives_calls = always);

  /// It is empty for an instruction that cannot be reached.
  const Known& operator[](size_t insn) const { return insns_[insn]; }
  /// What an instruction that can be reached finds in each port of its form.
  std::vector<Term> operands(size_t insn) const;
  /// The state after a node that starts in `state`, and jumps or does not.
  State after(size_t node, State state, bool is_taken) const;
  /// Runs one instruction from `state`.
  Known run(size_t index, State& state) const;

  /// Whether the value of a slot is what a saved register or the link held on entry.
  bool is_save(const Term& value) const;

 private:
  Term unknown(unsigned width) const;
  void forget(State& state, const RegSet& registers) const;
  void yield_to_callee(State& state) const;
  void enter(const analysis::Loop& loop, State& state) const;
  void merge(State& state, const State& other) const;
  /// Carries out an access, and gives its offset if it is to the stack.
  std::optional<int64_t> make(const isa::Access& access, term::Substitution& now, State& state) const;
  void finish(size_t node, const Term& jumps, bool is_taken, State& state) const;
  void record(size_t index, State& state);

  const ir::Function& function_;
  const analysis::Cfg& cfg_;
  const analysis::Contract& contract_;
  Privacy is_private_;
  Privacy survives_calls_;
  RegSet fixed_;  ///< What calls and the turns of a loop are taken to leave as it is.
  std::vector<Known> insns_;
  mutable int unknowns_ = 0;
};

}  // namespace whittle::heuristic
