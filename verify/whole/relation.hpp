#pragma once

#include "verify/whole/behaviour.hpp"

namespace whittle::verify {

/// Which registers two functions hold alike at the heads of their loops, which are matched in their order. It is only
/// a guess, for a proof to bear out.
struct Relation {
  std::vector<std::vector<Carried>> original;
  std::vector<std::vector<Carried>> replacement;
  std::set<int64_t> slots;  ///< Those of the original, if it has a loop.
};

/// It starts from all live registers being equal, and tells them apart by running a turn on samples until that shows
/// no more. Throws `Unsupported` unless the functions have as many loops.
Relation guess_relation(const Subject& original, const Subject& replacement, Setting setting);

}  // namespace whittle::verify
