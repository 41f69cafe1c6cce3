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

// Each of these gives the first index from `first` on that qualifies, or `count`.

/// The row has the bits of `value` under `mask`.
size_t find_match(Source rows, size_t first, size_t count, const Row& value, const Row& mask);
/// `veto` is zero, and no lane of `values` contradicts lane 0 on a bit that `masks` holds for both.
size_t find_uniform(Source veto, Source values, Source masks, size_t first, size_t count);

}  // namespace whittle::lanes
