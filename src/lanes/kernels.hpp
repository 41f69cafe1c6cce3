#pragma once

#include <span>

#include "lanes/key_set.hpp"
#include "lanes/program.hpp"
#include "lanes/row.hpp"

namespace whittle::lanes::inline WHITTLE_LANES {

/// One step of a program over `count` rows.
struct Sweep {
  Code code = Code::Copy;
  std::array<uint8_t, 3> strides{};
  uint32_t count = 0;
  uint32_t skip = 0;  ///< For a gate: the sweeps to pass over.
  std::array<const Row*, 3> args{};
  Row* results = nullptr;
};

/// Each sweep ends after at most `most_rows`.
void run_sweeps(std::span<const Sweep> sweeps, uint32_t most_rows);

/// Equal rows get equal hashes, whose high bits are the best mixed.
void hash_rows(std::span<const Row> rows, Hash* hashes);

/// A bit for each lane.
using LaneSet = uint16_t;
inline constexpr LaneSet kAllLanes = UINT16_MAX;
/// For each row, the lanes in which it has the bits of `value` under `mask`.
void compare_rows(std::span<const Row> rows, const Row& value, const Row& mask, LaneSet* equal);

/// For each row, bit i says whether lanes `kFirstPair + i` and `kFirstPair + kPairs + i` differ.
inline constexpr size_t kFirstPair = 4;
inline constexpr size_t kPairs = 4;
using PairSet = uint8_t;
void compare_pairs(std::span<const Row> rows, PairSet* differ);

/// Whether any lane of `count` rows has the bits of `value` under `mask`.
bool any_lane_has(Source rows, size_t count, Lane value, Lane mask);

// Each of these has a set of lanes for each row, and leaves in it those that qualify. It gives the union of the sets.

/// The lane has the bits of `value` under `mask`.
LaneSet narrow_lanes(Source rows, Lane value, Lane mask, std::span<LaneSet> alive);
/// The lane may be in `keys`, or has the key of the same lane of one of `others`.
LaneSet narrow_to_keys(const Row* rows, const KeySet& keys, std::span<const Row> others, std::span<LaneSet> alive);
/// Each of `a` and `b` is a veto, a value and a mask. Both vetoes are zero, and the values agree under both masks.
LaneSet narrow_to_agreeing(std::span<const Source> a, std::span<const Source> b, std::span<LaneSet> alive);

// Each of these gives the first index from `first` on that qualifies, or `count`.

/// The row has the bits of `value` under `mask`.
size_t find_match(Source rows, size_t first, size_t count, const Row& value, const Row& mask);
/// `veto` is zero, and no lane of `values` contradicts lane 0 on a bit that `masks` holds for both.
size_t find_uniform(Source veto, Source values, Source masks, size_t first, size_t count);

}  // namespace whittle::lanes::inline WHITTLE_LANES
