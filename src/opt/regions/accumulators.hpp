#pragma once

#include "opt/editor.hpp"

namespace whittle::opt {

/// A patch with which a loop carries values in accumulators, such as HI and LO on MIPS. One block fetches them at its
/// start and puts them back at its end. That is a loss, until a search finds that the block can work on them in place.
struct WithAccumulators {
  ir::Patch patch;
  BlockId block{};
};

std::vector<WithAccumulators> with_accumulators(const Editor& editor);

}  // namespace whittle::opt
