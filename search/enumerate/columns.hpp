#pragma once

#include <span>
#include <vector>

#include "search/enumerate/examples.hpp"

namespace whittle::search::inline WHITTLE_LANES {

/// Some rows of a layer, transposed: a column holds the value of each on one example, 16 to a `Row`. A test on one
/// example then takes a sixteenth of the work of one on the screen.
///
/// A last step may have several unknowns, so each item is as many rows, which are outputs of one move.
class Columns {
 public:
  /// Takes those of `items`, each of `width` numbers of rows, that between their rows differ in all of `wanted`.
  /// `pairs` says where each row differs.
  void select(std::span<const Row> rows, std::span<const uint32_t> items, size_t width,
              std::span<const lanes::PairSet> pairs, lanes::PairSet wanted);

  size_t size() const { return selected_.size() / width_; }
  /// The rows that one column takes.
  size_t height() const { return (size() + lanes::kLanes - 1) / lanes::kLanes; }
  /// The number of an item's row for one of the unknowns.
  uint32_t row(size_t item, size_t which) const { return selected_[(item * width_) + which]; }
  /// The column of an unknown on one of the bank's probes.
  const Row* column(size_t which, const Bank& bank, size_t probe, uint64_t& work);

 private:
  const Row* rows_ = nullptr;
  size_t width_ = 1;
  std::vector<uint32_t> selected_;
  std::array<std::vector<Row>, kProbes> columns_;
  size_t filled_ = 0;  ///< How many of `columns_` are.
};

}  // namespace whittle::search::inline WHITTLE_LANES
