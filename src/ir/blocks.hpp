#pragma once

#include <absl/container/btree_map.h>

#include <deque>

#include "ir/function.hpp"
#include "support/flow_graph.hpp"

namespace whittle::ir {

/// Names a block for as long as its graph lives, wherever the block moves. Block zero is the entry.
enum class BlockId : uint32_t {};
inline constexpr BlockId kEntry{};

/// How control leaves a block. It does not say which successor comes next in memory: `lay_out` adds the jumps and
/// inverts the branches that the order of the blocks calls for.
struct Terminator {
  enum class Kind : uint8_t {
    Goto,     ///< To `next`. If there is a `jump`, layout uses it where it needs one.
    Branch,   ///< To `taken` if `jump` is taken, and else to `next`. Only a frozen one may lack `next`.
    Table,    ///< To one of `cases`; or to `next`, if the jump has a predicate that fails.
    Return,   ///< Likewise, to the caller.
    Exit,     ///< Likewise, to another function or through a register.
    Stop,     ///< Control never gets here, as after a call that does not return.
    RunsOff,  ///< The end of the function's code. What follows it is not known.
  };
  /// Where layout finds an instruction for the delay slot of a branch.
  enum class SlotSource : uint8_t {
    Body,   ///< Among the last of the block's own.
    Taken,  ///< It is the first of `taken`, and is annulled if the branch is not taken.
    Both,   ///< It is the first of both successors.
  };

  static Terminator to(BlockId block) { return {.kind = Kind::Goto, .next = block}; }
  bool is(Kind other) const { return kind == other; }
  bool leaves() const { return is(Kind::Return) || is(Kind::Exit); }
  bool is_frozen() const { return jump && jump->is_frozen; }
  /// Whether it is a goto, or a branch that may go either way, and a pass may change it.
  bool is_goto() const { return is(Kind::Goto) && !landing; }
  bool is_fork() const { return is(Kind::Branch) && !is_frozen(); }
  FlowGraph<BlockId>::Edges successors() const;

  Kind kind = Kind::Stop;
  std::optional<Instruction> jump{};
  std::optional<BlockId> next{};
  std::optional<BlockId> taken{};
  std::optional<BlockId> landing{};  ///< Where an exception from the last instruction, a call, arrives.
  std::shared_ptr<const std::vector<BlockId>> cases{};
  bool may_leave = false;  ///< Whether a jump through a table might leave the function instead.
  SlotSource slot = SlotSource::Body;
};

/// A basic block. Its instructions run in order: there are no delay slots, and any that jumps is a call.
struct Block {
  std::vector<Instruction> body{};
  Terminator end{};
  std::vector<std::string> labels{};  ///< Those that the original gives it.
  /// Whether something other than a `Terminator` names it, such as a table, so that it must stay a block of its own.
  bool is_named = false;
  /// If it stands for data among the code, such as a literal pool: the bytes of that, and the offset of each label.
  unsigned data_bytes = 0;
  std::vector<std::pair<std::string, unsigned>> data_labels{};

  /// The body and then the jump, if there is one.
  size_t size() const { return body.size() + (end.jump ? 1 : 0); }
  const Instruction& operator[](size_t index) const {
    return index < body.size() || !end.jump ? body[index] : *end.jump;
  }
};

/// An instruction of a block, or its terminator if `index` is the size of its body.
struct Position {
  BlockId block{};
  size_t index = 0;

  auto operator<=>(const Position&) const = default;
};

/// A block with its neighbours in memory. Blocks are immutable, so versions of a function share them.
struct PlacedBlock {
  std::shared_ptr<const Block> block{};  ///< Null if there is no such block.
  std::optional<BlockId> above{};
  std::optional<BlockId> below{};

  bool operator==(const PlacedBlock&) const = default;
};

/// What applying a patch did to a graph. It is enough to undo that, and to do it again.
struct Change {
  struct Entry {
    PlacedBlock before;
    PlacedBlock after;
    bool is_placed_anew = false;  ///< Whether the block is new, or has been moved.
  };
  absl::btree_map<BlockId, Entry> entries;
};

/// Calls `removed` with each instruction that a change removes from a block, and `added` with each that it adds. One
/// that only moves within the block may count as both.
template <typename Removed, typename Added>
void each_difference(const Change::Entry& entry, Removed removed, Added added) {
  const Block none;
  const Block& before = entry.before.block ? *entry.before.block : none;
  const Block& after = entry.after.block ? *entry.after.block : none;
  const size_t shorter = std::min(before.size(), after.size());
  size_t head = 0;
  size_t tail = 0;
  while (head < shorter && before[head].instruction == after[head].instruction) ++head;
  while (head + tail < shorter &&
         before[before.size() - 1 - tail].instruction == after[after.size() - 1 - tail].instruction)
    ++tail;
  for (size_t index = head; index + tail < before.size(); ++index) removed(before[index]);
  for (size_t index = head; index + tail < after.size(); ++index) added(after[index]);
}

template <typename Visit>
void each_difference(const Change::Entry& entry, Visit visit) {
  each_difference(entry, visit, visit);
}

class Patch;

/// A function as basic blocks, which is the form that the optimizer works on. Only a `Patch` changes it.
class BlockGraph {
 public:
  /// A graph with only an empty entry. `function` supplies all that is no instruction, such as literals and tables.
  explicit BlockGraph(const Function& function);

  const Function& function() const { return *function_; }
  /// A statement for new code that has no better one.
  size_t first_statement() const { return first_statement_; }
  /// One more than the highest id that has been used.
  size_t id_count() const { return blocks_.size(); }
  bool contains(BlockId id) const { return index_of(id) < blocks_.size() && placed(id).block != nullptr; }
  const PlacedBlock& placed(BlockId id) const { return blocks_[index_of(id)]; }
  const Block& operator[](BlockId id) const { return *placed(id).block; }
  const Instruction& operator[](Position at) const { return (*this)[at.block][at.index]; }
  std::optional<BlockId> above(BlockId id) const { return placed(id).above; }
  std::optional<BlockId> below(BlockId id) const { return placed(id).below; }
  /// Once for each edge, in the order of their ids.
  std::span<const BlockId> predecessors(BlockId id) const { return predecessors_[index_of(id)]; }
  /// Whether one edge leads to a block, and nothing else does.
  bool has_one_predecessor(BlockId id) const { return predecessors(id).size() == 1 && !(*this)[id].is_named; }
  /// All blocks, in the order of memory.
  std::vector<BlockId> in_order() const;
  /// The edges as they are now.
  FlowGraph<BlockId> flow() const;

  /// Also removes the blocks that the patch leaves without a predecessor.
  Change apply(Patch patch);
  /// `change` must be the last that was made.
  void undo(const Change& change);
  /// Takes back an `undo`.
  void restore(const Change& change);
  /// Makes a change again that was undone, unless one of its blocks has changed since. Says whether it did.
  bool redo(const Change& change);

  static size_t index_of(BlockId id) { return static_cast<size_t>(id); }

 private:
  void put(BlockId id, PlacedBlock placed);
  void record(BlockId id, PlacedBlock placed, Change& change);

  std::shared_ptr<const Function> function_;
  size_t first_statement_;
  std::vector<PlacedBlock> blocks_;
  std::vector<FlowGraph<BlockId>::Edges> predecessors_;
};

/// A value for each block, with room made for new blocks as they come.
template <typename Value>
class PerBlock {
 public:
  Value& operator[](BlockId id) {
    if (BlockGraph::index_of(id) >= values_.size()) values_.resize(BlockGraph::index_of(id) + 1);
    return values_[BlockGraph::index_of(id)];
  }
  const Value& operator[](BlockId id) const {
    return BlockGraph::index_of(id) < values_.size() ? values_[BlockGraph::index_of(id)] : none_;
  }

 private:
  std::deque<Value> values_;  ///< References stay valid as it grows.
  Value none_{};
};

}  // namespace whittle::ir
