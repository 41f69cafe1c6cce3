#pragma once

#include <functional>

#include "heuristic/liveness.hpp"
#include "term/walk.hpp"

namespace whittle::heuristic {

/// Value numbering by terms: what each register holds at each point, over the values on entry and over unknowns. Two
/// registers with the same term hold the same value, and a term's `facts` are its known bits.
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

  /// What one instruction does.
  struct Result {
    absl::InlinedVector<std::pair<Reg, Term>, 1> writes{};  ///< Its own first, and then what a callee may change.
    Term jumps{};                                           ///< Null unless it is a conditional jump.
  };

  /// Which bytes of the stack, by offset from the stack pointer on entry, keep what is stored in them.
  struct Frame {
    std::function<bool(int64_t)> is_private = [](int64_t) { return true; };
    std::function<bool(int64_t)> survives_calls = [](int64_t) { return true; };
  };

  /// The graph and the contract must outlive it.
  Values(const ir::BlockGraph& graph, const FlowGraph<BlockId>& flow, const analysis::Contract& contract, Frame frame);

  /// Whether it has a state for a block. It has none for one that was made after it, or cannot be reached.
  bool knows(BlockId id) const { return !std::as_const(blocks_)[id].entry.registers.empty(); }
  const State& on_entry(BlockId id) const { return solved(id).entry; }
  /// The block must be one that it knows.
  const Term& entry_value(BlockId id, size_t reg) const { return std::as_const(blocks_)[id].entry.registers[reg]; }
  /// It has no slots.
  State before(Position at) const;
  Term before(Position at, Reg reg) const;
  const Result& of(Position at) const { return solved(at.block).results[at.index]; }
  /// The state on leaving a block with its jump taken, or not.
  State on_exit(BlockId id, bool is_taken) const;

  /// The one symbolic step of the optimizer. `is_call` says that the instruction is a call, if it jumps.
  Result run(const ir::Instruction& insn, State& state, bool is_call = true) const;

  /// Follows a change of the graph. A register that the change writes, or no longer writes, is unknown in the blocks
  /// after it, unless `is_needed(block, reg)` shows that its value must have stayed. Even then it is unknown if the
  /// change may have adapted a use in another block, as when `addi a0, a0, 8` goes and `lw a1, 0(a0)` gets the offset.
  void update(const ir::Change& change, const std::function<bool(BlockId, Reg)>& is_needed);

 private:
  struct Known {
    State entry;
    std::vector<Result> results{};  ///< Empty until they are asked for.
    RegSet forgotten{};             ///< The registers of `entry` that `update` has made unknown.
  };

  const Known& solved(BlockId id) const;
  State run_block(BlockId id, std::vector<Result>& results) const;
  void pass_on(BlockId id, State state, const FlowGraph<BlockId>& flow);
  Term unknown(unsigned width) const;
  void enter(const FlowGraph<BlockId>::Loop& loop, const RegSet& extended, State& state) const;
  void merge(State& state, const State& other) const;
  void access(const ir::Instruction& insn, size_t number, const isa::Access& access, term::Substitution& now,
              State& state) const;
  void keep_only_saves(State& state) const;
  void forget_from(BlockId first, Reg reg);

  const ir::BlockGraph& graph_;
  const analysis::Contract& contract_;
  const isa::Isa& isa_;
  Frame frame_;
  RegSet fixed_;  ///< What calls and loops are taken to leave as it is.
  mutable ir::PerBlock<Known> blocks_;
  mutable size_t unknowns_ = 0;
};

/// What an instruction finds in each port of its form.
std::vector<Term> operands_in(const Values::State& state, const isa::Instruction& instruction);

/// The same for each instruction of a function. The list is empty for one of which nothing is known.
std::vector<std::vector<Term>> operands_of(const ir::Function& function, const analysis::Contract& contract);

}  // namespace whittle::heuristic
