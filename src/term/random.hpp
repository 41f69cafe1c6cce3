#pragma once

#include <span>

#include "term/op.hpp"

namespace whittle::term {

/// Scrambles 64 bits, the same way on every machine.
constexpr uint64_t mix(uint64_t x) {
  x += 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

/// Seeded test values. The standard library's distributions differ between its implementations, and these may not.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(mix(seed)) {}

  Bits next() { return mix(state_++); }
  size_t below(size_t limit) { return next() % limit; }
  bool one_in(size_t count) { return below(count) == 0; }

  template <typename Range>
  const auto& pick(const Range& range) {
    return range[below(std::size(range))];
  }

  /// An edge case, such as zero, the sign bit or a power of two, or a value near one of `known`.
  Bits edgy(unsigned width, std::span<const Bits> known = {}) {
    const Bits value = pattern(width, known);
    const Bits nudge = one_in(3) ? below(3) - 1 : 0;
    return ((one_in(5) ? ~value : value) + nudge) & ones(width);
  }

 private:
  Bits pattern(unsigned width, std::span<const Bits> known) {
    const size_t position = below(width);
    switch (below(known.empty() ? 8 : 12)) {
      case 0: return 0;
      case 1: return sign_bit(width);
      case 2: return Bits{1} << position;
      case 3: return below(width + 2);
      case 4: return (next() & ones(width)) >> position;
      case 5: return next() << position;
      case 6:
      case 7: return next();
      default: return pick(known);
    }
  }

  uint64_t state_;
};

}  // namespace whittle::term
