#pragma once

#include "opt/editor.hpp"

/// What the passes that move code between blocks have in common.
namespace whittle::opt {

/// The start of the run of plain instructions that ends before `end`.
size_t plain_start(const ir::Block& block, size_t end);

/// Whether a block may be moved, copied or dropped.
bool is_movable(const ir::Block& block);

/// Where control comes to from the start of a block, past any empty ones.
BlockId destination_of(const ir::BlockGraph& graph, BlockId id);

/// The cycles that the jump at the end of a block loses by being taken, if it is in a loop.
size_t cycles_lost_by(const Editor& editor, const ir::Terminator& end);

/// Two lists of instructions that have one in common near their ends. `take` removes it from both.
class CommonEnds {
 public:
  /// The positions are those of two runs of code, each with the end of interest last.
  CommonEnds(const Editor& editor, std::vector<Position> one, std::vector<Position> other)
      : ours(std::move(one)), theirs(std::move(other)), editor_(editor) {}

  /// Removes the same instruction from both lists, if each can slide to the end of its list. Gives the two.
  std::optional<std::pair<Position, Position>> take();

  std::vector<Position> ours;
  std::vector<Position> theirs;

 private:
  bool slides(const std::vector<Position>& list, size_t from_end) const;

  const Editor& editor_;
};

}  // namespace whittle::opt
