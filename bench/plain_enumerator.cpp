#include "plain_enumerator.hpp"

#include <array>
#include <cstddef>

namespace whittle::bench {
namespace {

constexpr std::array<uint32_t, 8> kConstants{~1U, ~0U, 0, 1, 2, 3, 30, 31};
constexpr std::array<uint32_t, 5> kShifts{1, 2, 3, 30, 31};

uint32_t shift_signed(uint32_t a, uint32_t by) { return static_cast<uint32_t>(static_cast<int32_t>(a) >> (by & 31)); }

template <typename Visit>
void each_ordered(uint32_t a, uint32_t b, Visit visit) {
  visit(a - b);
  visit(a << (b & 31));
  visit(a >> (b & 31));
  visit(shift_signed(a, b));
  visit(static_cast<int32_t>(a) < static_cast<int32_t>(b) ? 1 : 0);
  visit(a < b ? 1 : 0);
}

template <typename Visit>
void each_symmetric(uint32_t a, uint32_t b, Visit visit) {
  visit(a + b);
  visit(a & b);
  visit(a | b);
  visit(a ^ b);
}

class Enumerator {
 public:
  Enumerator(uint32_t x, uint32_t y, uint32_t wanted) : values_{x, y}, wanted_(wanted) {}

  void extend(size_t count, int left) {
    if (left == 1) {
      Tally last;
      each_step(count - 1, [&](uint32_t value) {
        ++last.candidates;
        last.matches += value == wanted_ ? 1 : 0;
      });
      tally.candidates += last.candidates;
      tally.matches += last.matches;
      return;
    }
    for (size_t newest = 0; newest < count; ++newest) {
      each_step(newest, [&](uint32_t value) {
        values_[count] = value;
        extend(count + 1, left - 1);
      });
    }
  }

  /// Which steps there are does not depend on the values, so one of each level stands for all.
  uint64_t size(size_t count, int left) {
    uint64_t steps = 0;
    for (size_t newest = left == 1 ? count - 1 : 0; newest < count; ++newest)
      each_step(newest, [&](uint32_t) { ++steps; });
    return left == 1 ? steps : steps * size(count + 1, left - 1);
  }

  Tally tally;

 private:
  /// Visits the result of every step whose latest operand is value `newest`.
  template <typename Visit>
  void each_step(size_t newest, Visit visit) {
    const uint32_t a = values_[newest];
    for (size_t i = 0; i <= newest; ++i) {
      const uint32_t b = values_[i];
      each_symmetric(a, b, visit);
      each_ordered(a, b, visit);
      if (i != newest) each_ordered(b, a, visit);
    }
    for (const uint32_t k : kConstants) each_symmetric(a, k, visit);
    for (const uint32_t by : kShifts) {
      visit(a << by);
      visit(a >> by);
      visit(shift_signed(a, by));
    }
  }

  std::array<uint32_t, 16> values_;
  uint32_t wanted_;
};

}  // namespace

Tally enumerate_plainly(int length, uint32_t x, uint32_t y, uint32_t wanted) {
  Enumerator enumerator(x, y, wanted);
  enumerator.extend(2, length);
  return enumerator.tally;
}

uint64_t plain_candidates(int length) { return Enumerator(0, 0, 0).size(2, length); }

}  // namespace whittle::bench
