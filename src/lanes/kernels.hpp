#pragma once

#include <span>

#include "lanes/program.hpp"

namespace whittle::lanes {

/// One step of a program over `count` rows.
struct Sweep {
  Code code = Code::Copy;
  std::array<uint8_t, 3> strides{};
  uint32_t count = 0;
  uint32_t skip = 0;  ///< For a gate: the sweeps to pass over.
  std::array<const Row*, 3> args{};
  Row* results = nullptr;
};

void run_sweeps(std::span<const Sweep> sweeps);

/// Equal rows get equal hashes, whose high bits are the best mixed.
void hash_rows(std::span<const Row> rows, Word* hashes);

/// A bit for each lane.
using LaneSet = uint16_t;
inline constexpr LaneSet kAllLanes = UINT16_MAX;
/// For each row, the lanes in which it has the bits of `value` under `mask`.
void compare_rows(std::span<const Row> rows, const Row& value, Word mask, LaneSet* equal);

/// Bit i of the result says whether row i is all zeros.
LaneSet zero_rows(std::span<const Row, kLanes> rows);

/// Takes out of each row's set the lanes that lack the bits of `value` under `mask`. Gives the union of what is left.
LaneSet narrow_lanes(Source rows, Word value, Word mask, std::span<LaneSet> alive);

/// A plane is a list of rows. The words at the same row and lane of all planes make a hash key: `kKeySeed` plus the sum
/// of each word times its plane's factor.
inline constexpr size_t kPlanes = 4;
using Planes = std::array<const Row*, kPlanes>;
inline constexpr Word kKeySeed = 0x7f4a'7c15;
inline constexpr std::array<Word, kPlanes> kKeyFactors{1, 0x9e37'79b1, 0x2c1b'3c6d, 0x297a'2d39};
/// The lanes in which the key of one of `count` rows is in that lane of a row of `own`, or in `table` at the index that
/// its high bits give. The size of the table is a power of two, above one.
LaneSet meet_keys(const Planes& planes, size_t count, std::span<const Word> table, std::span<const Row> own);

// Each of these gives the first index from `first` on that qualifies, or `count`.

/// The row has the bits of `value` under `mask`.
size_t find_match(Source rows, size_t first, size_t count, const Row& value, const Row& mask);
/// `veto` is zero, and no lane of `values` contradicts lane 0 on a bit that `masks` holds for both.
size_t find_uniform(Source veto, Source values, Source masks, size_t first, size_t count);

}  // namespace whittle::lanes
