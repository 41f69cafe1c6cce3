#pragma once

#include "opt/regions/region.hpp"
#include "opt/regions/stretch.hpp"

namespace whittle::opt {

/// A branch, and all that lies between it and where its paths join again, if that only computes.
struct Diamond {
  Stretch lead;  ///< The branch, and the instructions before it that the region takes in.
  BlockId join{};
  Region region;
};

/// Those of the branch that ends a block. They take in more and more of what comes before it.
std::vector<Diamond> diamonds_at(const Editor& editor, BlockId id);

/// The patch that puts `code` in place of a diamond.
ir::Patch patch_for(const Editor& editor, const Diamond& diamond, ir::Fragment code);

}  // namespace whittle::opt
