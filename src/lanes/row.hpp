#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

/// Terms evaluated on many values at once, by SIMD kernels that are chosen when the program starts.
namespace whittle::lanes {

inline constexpr size_t kLanes = 16;
inline constexpr unsigned kLaneBits = 32;
using Word = uint32_t;

/// One value under 16 tests. It is 16 wide on every processor, so results never depend on the kernels in use.
struct alignas(kLanes * sizeof(Word)) Row {
  std::array<Word, kLanes> lane{};

  static Row filled(Word word) {
    Row row;
    row.lane.fill(word);
    return row;
  }

  bool operator==(const Row& other) const {
    Word difference = 0;
    for (size_t i = 0; i < kLanes; ++i) difference |= lane[i] ^ other.lane[i];
    return difference == 0;
  }

  /// Whether it has the bits of `value` under `mask`.
  bool matches(const Row& value, const Row& mask) const {
    Word difference = 0;
    for (size_t i = 0; i < kLanes; ++i) difference |= (lane[i] ^ value.lane[i]) & mask.lane[i];
    return difference == 0;
  }
};

/// An operand of a kernel: consecutive rows (stride 1), or one row that is broadcast (stride 0).
struct Source {
  const Row* rows = nullptr;
  uint32_t stride = 0;

  bool operator==(const Source&) const = default;
  const Row& operator[](size_t index) const { return rows[index * stride]; }
};

inline Source each(const Row* rows) { return {.rows = rows, .stride = 1}; }
inline Source same(const Row& row) { return {.rows = &row, .stride = 0}; }

}  // namespace whittle::lanes
