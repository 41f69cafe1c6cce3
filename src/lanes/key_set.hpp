#pragma once

#include <span>
#include <vector>

#include "lanes/row.hpp"

namespace whittle::lanes::inline WHITTLE_LANES {

/// A Bloom filter of words, in which one gather looks up a whole row (see `narrow_to_keys`). It never misses a key that
/// it holds, and takes about one other word in 30,000 for a key. Keys leave in the reverse of the order they came in.
class KeySet {
 public:
  /// The high bits of `key * kIndexFactor` choose a word of the table, in which the key sets the bits of its signature.
  static constexpr Hash kIndexFactor = 0x9e37'79b1;
  static constexpr Hash kSignatureFactor = 0x2c1b'3c6d;
  static constexpr Hash kSignatureSeed = 0x7f4a'7c15;

  size_t size() const { return entries_.size(); }
  std::span<const Hash> table() const { return table_; }
  unsigned shift() const { return shift_; }

  /// A lane of 64 bits is known by its low half plus this multiple of its high half.
  static constexpr Hash kHighFactor = 0x85eb'ca6b;
  static Hash key_of(Lane lane) { return static_cast<Hash>(lane + ((uint64_t{lane} >> kHashBits) * kHighFactor)); }

  void add(Lane lane) {
    if (entries_.size() * kSparseness >= table_.size()) grow();
    set_bits(entries_.emplace_back(Entry{.key = key_of(lane)}));
  }

  bool may_hold(Lane lane) const { return (signature_of(key_of(lane)) & ~table_[index_of(key_of(lane))]) == 0; }

  void truncate(size_t size) {
    for (; entries_.size() > size; entries_.pop_back()) table_[index_of(entries_.back().key)] = entries_.back().before;
  }

  /// Makes it as if it were new, so that its false positives do not depend on what it once held.
  void clear() {
    truncate(0);
    shift_ = kFirstShift;
    table_.resize(size_t{1} << (kHashBits - shift_));
  }

 private:
  static constexpr size_t kSparseness = 12;
  static constexpr unsigned kFirstShift = 22;

  struct Entry {
    Hash key = 0;
    Hash before = 0;  ///< Its word of the table before it came.
  };

  static Hash signature_of(Hash key) { return (key * kSignatureFactor) + kSignatureSeed; }
  size_t index_of(Hash key) const { return (key * kIndexFactor) >> shift_; }

  void set_bits(Entry& entry) {
    Hash& word = table_[index_of(entry.key)];
    entry.before = word;
    word |= signature_of(entry.key);
  }

  void grow() {
    table_.assign(table_.size() * 2, 0);
    --shift_;
    for (Entry& entry : entries_) set_bits(entry);
  }

  unsigned shift_ = kFirstShift;
  std::vector<Hash> table_ = std::vector<Hash>(size_t{1} << (kHashBits - kFirstShift));
  std::vector<Entry> entries_;
};

}  // namespace whittle::lanes::inline WHITTLE_LANES
