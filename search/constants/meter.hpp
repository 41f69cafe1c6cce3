#pragma once

#include "search/enumerate/search.hpp"

namespace whittle::search::derivation {

/// The work done, and how much more may be.
class Meter {
 public:
  explicit Meter(const Options& options) : options_(options) {}

  bool is_spent() const { return work >= options_.work || options_.deadline.passed(); }
  uint64_t left() const { return options_.work - std::min(work, options_.work); }

  size_t max_length() const { return options_.max_length; }

  uint64_t work = 0;

 private:
  const Options& options_;
};

}  // namespace whittle::search::derivation
