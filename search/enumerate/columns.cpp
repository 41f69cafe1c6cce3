#include "search/enumerate/columns.hpp"

namespace whittle::search::inline WHITTLE_LANES {

void Columns::select(std::span<const Row> rows, std::span<const uint32_t> items, size_t width,
                     std::span<const lanes::PairSet> pairs, lanes::PairSet wanted) {
  rows_ = rows.data();
  width_ = width;
  filled_ = 0;
  selected_.resize(items.size());
  size_t count = 0;
  for (size_t first = 0; first < items.size(); first += width) {
    unsigned differs = 0;
    for (size_t i = 0; i < width; ++i) differs |= pairs[selected_[count + i] = items[first + i]];
    count += (wanted & ~differs) == 0 ? width : 0;
  }
  selected_.resize(count);
}

const Row* Columns::column(size_t which, const Bank& bank, size_t probe, uint64_t& work) {
  const size_t count = size();
  for (; filled_ <= probe; ++filled_) {
    std::vector<Row>& columns = columns_[filled_];
    columns.resize(std::max(columns.size(), width_ * height()));
    const size_t lane = bank.probes()[filled_];
    for (size_t unknown = 0; unknown < width_; ++unknown) {
      Row* const to = &columns[unknown * height()];
      // What an earlier task left in the spare lanes would change the work that is counted.
      if (count > 0) to[height() - 1] = {};
      for (size_t i = 0; i < count; ++i)
        to[i / lanes::kLanes].lane[i % lanes::kLanes] = rows_[row(i, unknown)].lane[lane];
    }
    work += selected_.size();
  }
  return &columns_[probe][which * height()];
}

}  // namespace whittle::search::inline WHITTLE_LANES
