#pragma once

#include "verify/whole/behaviour.hpp"

namespace whittle::verify {

/// Which registers of two functions are equal at the heads of their loops, which are matched in order. It is only a
/// guess, which a proof must check.
struct Relation {
  std::vector<std::vector<Carried>> original;
  std::vector<std::vector<Carried>> replacement;
  std::set<int64_t> slots;  ///< Those of the original, if it has a loop.
};

/// Starts with all live registers in one class, and splits classes by running an iteration on samples, to a fixed
/// point. Throws `Unsupported` unless the functions have the same number of loops.
Relation guess_relation(const Subject& original, const Subject& replacement, Setting setting);

}  // namespace whittle::verify
