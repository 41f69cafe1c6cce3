#pragma once

#include "analysis/stack.hpp"
#include "verify/definition.hpp"
#include "verify/semantics.hpp"

namespace whittle::verify {

using Position = uint32_t;

/// A call, a barrier, a deliberate instruction, an exit or a jump through a table. Two events match if they have the
/// same identity, and equal values in their operands and in the registers and memory that they expose.
struct ObservableEvent {
  Term identity;  ///< For an exit it is twice the `Exit`, and one more if it names a function.
  absl::InlinedVector<Place, 4> operands;
  analysis::Callee callee{};
  bool sees_whole_frame = false;  ///< Or else only what may be arguments.
  Exit exit = Exit::Jump;
  bool names_function = false;
  bool is_indirect = false;

  /// The registers that a callee may or may not leave alone, whatever they hold.
  isa::RegSet survivors() const { return callee.clobbers & callee.passes & ~callee.reads; }
};

/// A part of an instruction. Delay slots, predicates and register lists have all been lowered to these.
struct MicroOp {
  enum class Kind : uint8_t {
    Assign,
    Access,
    Stack,   ///< The stack pointer has just been written.
    Branch,  ///< To `next[1]` if `test` holds, and else to `next[0]`.
    Choice,  ///< The environment picks one of `next`, by the event's operands.
    Call,
    Exit,
  };
  Kind kind = Kind::Assign;
  absl::InlinedVector<Position, 2> next{};
  size_t insn = 0;
  const Assignments* assignments = nullptr;
  const Compiled* compiled = nullptr;  ///< Set if it assigns the results of an instruction.
  const Compiled::Access* access = nullptr;
  Place test = 0;
  size_t event = 0;

  std::optional<int64_t> depth{};         ///< The bytes of stack in use before it, if that is constant.
  std::optional<int64_t> former_depth{};  ///< For `Kind::Stack`: the same before the write.
  std::optional<int64_t> offset{};        ///< Of an access to the stack, from the stack pointer on entry.
  bool is_misaligned = false;             ///< Whether it is such an access, and misaligned.
  bool is_idle = false;                   ///< Whether it is an access whose guard never holds.
  analysis::ExitKind exit_kind = analysis::ExitKind::Other;

  /// An order in which only the edges that close loops go back, and in which a loop comes before its exits.
  uint32_t rank = 0;
  bool is_join = false;
  bool is_head = false;      ///< Of a loop.
  bool closes_loop = false;  ///< Whether it is a branch that goes back on one of its ways.
};

/// A function as a graph of ops, which starts at the first. Building one may throw `Unsupported`.
struct Program {
  Program(const Subject& subject, SemanticsCache& semantics);

  Place place(Temporary temporary) const { return place_of(*isa, temporary); }
  bool goes_back(Position from, Position to) const { return ops[to].rank <= ops[from].rank; }
  /// The address of the instruction that an op is part of.
  Term address_of(const MicroOp& op) const {
    return isa::symbol(".", isa->word) + term::like(isa->pc, addresses[op.insn]);
  }
  /// The registers that are observable at a call or an exit.
  isa::RegSet shown(const MicroOp& op) const;
  /// Throws `Unsupported` if an exit with `depth` bytes of stack in use puts the analysis of the stack in doubt.
  void check_exit(const MicroOp& exit, int64_t depth) const;

  const isa::Isa* isa;
  const analysis::Contract* contract;
  analysis::Cfg cfg;
  analysis::StackAnalysis stack;
  std::shared_ptr<const ir::Literals> literals;
  std::vector<MicroOp> ops;
  std::vector<ObservableEvent> events;
  std::vector<Position> order;  ///< Those that can be reached, by rank.
  std::vector<Bits> addresses;  ///< Of each instruction, from the function's start.
  Place first_cell = 0;
  isa::RegSet writable;
  isa::RegSet written;
  bool has_loop = false;
  bool has_call = false;
};

}  // namespace whittle::verify
