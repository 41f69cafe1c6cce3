#pragma once

#include "opt/editor.hpp"
#include "opt/regions/dag.hpp"

namespace whittle::opt {

/// A run of a block's instructions that can be rewritten by itself: it has no call, and nothing frozen.
struct Stretch {
  BlockId block{};
  size_t first = 0;
  size_t last = 0;  ///< One past its last. If that is past the body, the block's branch is part of it.
};

std::vector<Stretch> stretches_of(const ir::BlockGraph& graph, BlockId id);

/// Its dataflow, without what nothing needs.
Dag dag_of(const Editor& editor, const Stretch& stretch);

/// The patch that puts `code` in place of a stretch. `end`, if given, replaces the terminator.
ir::Patch patch_for(const Editor& editor, const Stretch& stretch, ir::Fragment code,
                    const std::optional<ir::Terminator>& end = std::nullopt);

}  // namespace whittle::opt
