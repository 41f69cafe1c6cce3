#pragma once

#include <cstdint>

namespace whittle::bench {

struct Tally {
  uint64_t candidates = 0;
  uint64_t matches = 0;
};

/// The baseline: tries every sequence of `length` instructions of the plain RV32 set on one input, as tightly as plain
/// code can. Prefixes are shared, a commutative operation is tried in one order, and the last step must use the one
/// before it.
Tally enumerate_plainly(int length, uint32_t x, uint32_t y, uint32_t wanted);
/// How many candidates that tries, without trying them.
uint64_t plain_candidates(int length);

}  // namespace whittle::bench
