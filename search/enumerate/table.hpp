#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "search/rows.hpp"

namespace whittle::search::inline WHITTLE_LANES {

/// A hash table that is also a stack: entries leave in the reverse of the order in which they came.
template <typename Item>
class StackTable {
 public:
  size_t size() const { return entries_.size(); }
  const Item& operator[](size_t index) const { return entries_[index].item; }
  Hash hash(size_t index) const { return entries_[index].hash; }

  void push(Hash hash, const Item& item) {
    if (entries_.size() * kSparseness >= heads_.size()) grow();
    uint32_t& head = heads_[hash >> shift_];
    entries_.push_back({.hash = hash, .next = head, .item = item});
    head = static_cast<uint32_t>(entries_.size());
  }

  void truncate(size_t size) {
    for (; entries_.size() > size; entries_.pop_back()) heads_[entries_.back().hash >> shift_] = entries_.back().next;
  }

  /// The first index from `first` on of a hash that the table may hold, or the size of `hashes`.
  size_t next_known(std::span<const Hash> hashes, size_t first) const {
    const uint32_t* const heads = heads_.data();
    while (first < hashes.size() && heads[hashes[first] >> shift_] == 0) ++first;
    return first;
  }

  /// Calls `visit` on each item with this hash, newest first.
  template <typename Visit>
  void find(Hash hash, Visit visit) const {
    for (uint32_t link = heads_[hash >> shift_]; link != 0; link = entries_[link - 1].next) {
      if (entries_[link - 1].hash == hash) visit(entries_[link - 1].item);
    }
  }

 private:
  /// Nearly every look-up misses, so nearly every bucket should be empty.
  static constexpr size_t kSparseness = 32;

  struct Entry {
    Hash hash;
    uint32_t next;  ///< One more than the index, or zero.
    Item item;
  };

  void grow() {
    heads_.assign(heads_.size() * 2, 0);
    --shift_;
    for (size_t i = 0; i < entries_.size(); ++i) {
      entries_[i].next = std::exchange(heads_[entries_[i].hash >> shift_], static_cast<uint32_t>(i + 1));
    }
  }

  unsigned shift_ = 21;
  std::vector<uint32_t> heads_ = std::vector<uint32_t>(size_t{1} << (lanes::kHashBits - shift_));
  std::vector<Entry> entries_;
};

}  // namespace whittle::search::inline WHITTLE_LANES
