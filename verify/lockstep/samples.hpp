#pragma once

#include <absl/container/node_hash_map.h>

#include "term/term.hpp"

namespace whittle::verify::lockstep {

using term::Bits;
using term::Term;

/// The values of terms on a fixed set of inputs, which tell most unequal terms apart at once.
class Samples {
 public:
  static constexpr size_t kCount = 32;
  using Mask = uint32_t;  ///< A bit for each sample.

  struct Summary {
    std::array<Bits, kCount> values{};
    uint64_t print = 0;      ///< A hash of them.
    uint64_t variables = 0;  ///< A bit for each, by its hash.
    uint32_t height = 0;
  };

  const Summary& operator[](const Term& term);
  Mask where(const Term& truth);
  Mask differing(const Term& a, const Term& b, Bits mask);

  size_t size() const { return summaries_.size(); }

  void clear() { summaries_.clear(); }

 private:
  absl::node_hash_map<Term, Summary> summaries_;
};

}  // namespace whittle::verify::lockstep
