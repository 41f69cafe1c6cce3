#pragma once

#include <span>
#include <vector>

#include "lanes/row.hpp"

namespace whittle::lanes {

/// A Bloom filter of words, in which one gather looks up a whole row (see `narrow_to_keys`). It never misses a key that
/// it holds, and takes about one other word in 30,000 for a key. Keys leave in the reverse of the order they came in.
class KeySet {
 public:
  /// The high bits of `key * kIndexFactor` choose a word of the table, in which the key sets the bits of its signature.
  static constexpr Word kIndexFactor = 0x9e37'79b1;
  static constexpr Word kSignatureFactor = 0x2c1b'3c6d;
  static constexpr Word kSignatureSeed = 0x7f4a'7c15;

  size_t size() const { return entries_.size(); }
  std::span<const Word> table() const { return table_; }
  unsigned shift() const { return shift_; }

  void add(Word key) {
    if (entries_.size() * kSparseness >= table_.size()) grow();
    set_bits(entries_.emplace_back(Entry{.key = key}));
  }

  bool may_hold(Word key) const { return (signature_of(key) & ~table_[index_of(key)]) == 0; }

  void truncate(size_t size) {
    for (; entries_.size() > size; entries_.pop_back()) table_[index_of(entries_.back().key)] = entries_.back().before;
  }

  /// Makes it as if it were new, so that its false positives do not depend on what it once held.
  void clear() {
    truncate(0);
    shift_ = kFirstShift;
    table_.resize(size_t{1} << (kLaneBits - shift_));
  }

 private:
  static constexpr size_t kSparseness = 12;
  static constexpr unsigned kFirstShift = 22;

  struct Entry {
    Word key = 0;
    Word before = 0;  ///< Its word of the table before it came.
  };

  static Word signature_of(Word key) { return (key * kSignatureFactor) + kSignatureSeed; }
  size_t index_of(Word key) const { return (key * kIndexFactor) >> shift_; }

  void set_bits(Entry& entry) {
    Word& word = table_[index_of(entry.key)];
    entry.before = word;
    word |= signature_of(entry.key);
  }

  void grow() {
    table_.assign(table_.size() * 2, 0);
    --shift_;
    for (Entry& entry : entries_) set_bits(entry);
  }

  unsigned shift_ = kFirstShift;
  std::vector<Word> table_ = std::vector<Word>(size_t{1} << (kLaneBits - kFirstShift));
  std::vector<Entry> entries_;
};

}  // namespace whittle::lanes
