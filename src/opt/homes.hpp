#pragma once

#include "opt/survey.hpp"

namespace whittle::opt {

/// A function in which a loop carries values in accumulators, and a block of it that fetches them at its start and
/// puts them back at its end. It is dearer than the one that it came from, until a search finds that the block can
/// work on them where they are.
struct Rehoused {
  ir::Function function;
  size_t statement = 0;  ///< Of an instruction of the block.
};

std::vector<Rehoused> with_other_homes(const Survey& survey);

}  // namespace whittle::opt
