#pragma once

#include <functional>

#include "ir/blocks.hpp"
#include "ir/instr_info.hpp"

namespace whittle::ir {

/// The instructions that one block becomes in memory: its body in the shortest forms and with the delay slots filled,
/// and the prefixes and jumps that it needs where it stands.
struct LaidOutBlock {
  /// When an instruction runs, by the way that the terminator's `jump` goes.
  enum class When : uint8_t { Always, Taken, NotTaken };
  struct Line {
    Instruction insn;
    std::optional<BlockId> target{};  ///< Where it jumps within the function. Its own label may be another.
    When when = When::Always;
  };

  std::vector<Line> lines;
  bool is_inverted = false;      ///< Whether the terminator's `jump` has become its inverse. `When` is about that.
  bool has_wasted_slot = false;  ///< Whether the delay slot of a jump that ends it holds a nop, or may be annulled.
};

/// The one step from blocks back to machine code. The cost model uses it block by block, and the writer whole.
class Layout {
 public:
  /// Says whether any of some flags is live after an instruction.
  using AreLive = std::function<bool(Position, const RegSet&)>;

  /// The first two must outlive it. It follows changes of the graph.
  Layout(const BlockGraph& graph, const InstrInfo& info, AreLive are_live)
      : graph_(graph), info_(info), are_live_(std::move(are_live)) {}

  /// Throws `Unsupported` if it needs a jump that the machine lacks.
  LaidOutBlock of(BlockId id) const;
  /// All blocks in order, with labels, and with each branch in the shortest form that reaches.
  Function function() const;

  /// An instruction of a body as it is laid out, which may set dead flags to be shorter.
  Instruction shortest(Position at) const;

  /// The bytes of `of(id)`, if its branch keeps its size, each delay slot is filled, and flags are dead.
  unsigned rough_bytes(BlockId id) const;

  /// Whether control that runs off the end of one block comes to the other.
  bool falls_into(BlockId from, BlockId to) const;
  /// The successor that a block falls into, if any.
  std::optional<BlockId> fall_through(BlockId id) const;
  /// The predecessor that falls into a block, if any.
  std::optional<BlockId> falls_from(BlockId id) const;
  /// The inverse of the branch that ends a block, if that stands in its place: where the block falls into the branch's
  /// target, or falls into neither successor and the branch is seldom taken.
  std::optional<Instruction> inverse_branch(BlockId id) const;
  /// Whether a block has no instruction in memory.
  bool is_empty(BlockId id) const;
  /// Whether the first instruction of a block stands in the delay slot of the branch that leads to it.
  bool lends_first(BlockId id) const;
  /// Whether that is all that the block does, so that the branch goes straight to the block's successor.
  bool is_absorbed(BlockId id) const;

 private:
  class Writer;

  Terminator::SlotSource slot_source(BlockId id) const;

  const BlockGraph& graph_;
  const InstrInfo& info_;
  AreLive are_live_;
};

/// Whether an instruction may stand in a delay slot, and is of use there.
bool fits_slot(const Instruction& insn);

}  // namespace whittle::ir
