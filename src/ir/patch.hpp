#pragma once

#include "ir/blocks.hpp"

namespace whittle::ir {

/// New contents and places for some blocks of a graph. Building one leaves the graph as it is, and takes time in
/// proportion to the blocks that it names. For example, this drops an instruction and redirects a branch:
///
///     Patch patch(graph);
///     patch.erase({block, 3});
///     patch.redirect(block, old_target, new_target);
class Patch {
 public:
  explicit Patch(const BlockGraph& graph) : graph_(&graph), id_count_(graph.id_count()) {}

  bool is_empty() const { return drafts_.empty(); }
  /// A block as the patch has it so far.
  const Block& operator[](BlockId id) const;
  std::optional<BlockId> above(BlockId id) const { return placed(id).above; }
  std::optional<BlockId> below(BlockId id) const { return placed(id).below; }

  /// The patch's own copy of a block. The reference stays valid.
  Block& edit(BlockId id);
  void replace(Position at, Instruction insn);
  /// The instruction goes only when the patch is applied, so that other positions stay as they are.
  void erase(Position at);
  /// Makes each edge from `from` to `old_target` lead to `target`. It must not be an edge of a table.
  void redirect(BlockId from, BlockId old_target, BlockId target);

  BlockId add_below(BlockId above, Block block);
  /// Moves the blocks from `first` down to `last`. It does nothing if `above` is among them.
  void move_below(BlockId above, BlockId first, BlockId last);
  /// Moves the instructions from `at` on, and the terminator, to a new block below. Gives that.
  BlockId split(Position at);

  /// Puts `code` on the edge between two blocks: at the end of the one, at the start of the other, or in a new block.
  /// Says whether it could, which it cannot on the edge of a frozen jump.
  bool insert_on_edge(BlockId from, BlockId to, std::span<const Instruction> code);
  /// Gives a block a copy of the terminator of another, with what that takes for its delay slot.
  void copy_terminator(BlockId from, BlockId to);
  /// Ends a block with a jump as the machine runs it, and so folds the jump's delay slot away. `slot` goes before the
  /// jump if the two are independent, and else onto the edges on which it runs.
  void end_with(BlockId id, Terminator end, std::optional<Instruction> slot);

  /// The blocks that it names, as they will be.
  std::vector<std::pair<BlockId, Change::Entry>> finish() &&;

 private:
  struct Draft {
    PlacedBlock placed;
    std::shared_ptr<Block> own{};  ///< The same block as in `placed`, if the patch has changed it.
    std::vector<size_t> erased{};
    bool is_placed_anew = false;
  };

  const PlacedBlock& placed(BlockId id) const;
  Draft& draft(BlockId id);
  void link(BlockId above, std::optional<BlockId> below);

  const BlockGraph* graph_;
  size_t id_count_;
  std::map<BlockId, Draft> drafts_;
};

/// Whether an instruction does the same before a jump as in its delay slot.
bool is_independent_of(const Instruction& jump, const Instruction& slot);

}  // namespace whittle::ir
