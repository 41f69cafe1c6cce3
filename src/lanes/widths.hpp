#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <variant>
#include <vector>

/// Terms evaluated on many values at once, by SIMD kernels that are chosen when the program starts.
///
/// A lane has 32 bits, or 64 for a machine with wider words. Code that reads lanes is written once and compiled for
/// each width, into an inline namespace of its own (see row.hpp). This file has what both share.
namespace whittle::lanes {

inline constexpr size_t kLanes = 16;

/// One value under 16 tests. It is 16 wide on every processor, so results never depend on the kernels in use.
template <typename Lane>
struct alignas(64) RowOf {
  std::array<Lane, kLanes> lane{};

  /// Of a word that is wider than a lane, it takes the low bits.
  static RowOf filled(uint64_t word) {
    RowOf row;
    row.lane.fill(static_cast<Lane>(word));
    return row;
  }

  bool operator==(const RowOf& other) const {
    Lane difference = 0;
    for (size_t i = 0; i < kLanes; ++i) difference |= lane[i] ^ other.lane[i];
    return difference == 0;
  }

  /// Whether it has the bits of `value` under `mask`.
  bool matches(const RowOf& value, const RowOf& mask) const {
    Lane difference = 0;
    for (size_t i = 0; i < kLanes; ++i) difference |= (lane[i] ^ value.lane[i]) & mask.lane[i];
    return difference == 0;
  }
};

constexpr unsigned lane_bits_for(unsigned word) { return word <= 32 ? 32 : 64; }

/// Rows that each have one word in all lanes, made by code that does not know their type.
class FilledRows {
 public:
  FilledRows() = default;
  explicit FilledRows(unsigned lane_bits) {
    if (lane_bits == 64) rows_.emplace<1>();
  }

  void push_back(uint64_t word) {
    std::visit([&]<typename Row>(std::vector<Row>& rows) { rows.push_back(Row::filled(word)); }, rows_);
  }
  size_t size() const {
    return std::visit([](const auto& rows) { return rows.size(); }, rows_);
  }
  /// Throws if they are of the other width.
  template <typename Row>
  const std::vector<Row>& as() const {
    return std::get<std::vector<Row>>(rows_);
  }

 private:
  std::variant<std::vector<RowOf<uint32_t>>, std::vector<RowOf<uint64_t>>> rows_;
};

/// The first parameter of a function that has an overload for each width.
template <unsigned LaneBits>
struct Width {};

}  // namespace whittle::lanes
