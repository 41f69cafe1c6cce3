#pragma once

#include "lanes/widths.hpp"

// The build defines this when it compiles a file for the second time.
#ifdef WHITTLE_WIDE_LANES
#define WHITTLE_LANES lanes64
#else
#define WHITTLE_LANES lanes32
#endif

namespace whittle::lanes::inline WHITTLE_LANES {

#ifdef WHITTLE_WIDE_LANES
using Lane = uint64_t;
#else
using Lane = uint32_t;
#endif
inline constexpr unsigned kLaneBits = 8 * sizeof(Lane);
using Row = RowOf<Lane>;

/// The hash of a row or of a lane, at either width.
using Hash = uint32_t;
inline constexpr unsigned kHashBits = 32;

/// An operand of a kernel: consecutive rows (stride 1), or one row that is broadcast (stride 0).
struct Source {
  const Row* rows = nullptr;
  uint32_t stride = 0;

  bool operator==(const Source&) const = default;
  const Row& operator[](size_t index) const { return rows[index * stride]; }
};

inline Source each(const Row* rows) { return {.rows = rows, .stride = 1}; }
inline Source same(const Row& row) { return {.rows = &row, .stride = 0}; }

}  // namespace whittle::lanes::inline WHITTLE_LANES
