// QEMU checks the floats on random values in tests/isa. These are the cases that such values seldom meet.

#include "term/floats.hpp"

#include "common/test.hpp"

namespace whittle::test {
namespace {

using term::Bits;
using enum term::FloatFunction;
using enum term::Rounding;
using Result = std::pair<Bits, Bits>;

constexpr Bits kOne = 0x3f800000;
constexpr Bits kInfinity = 0x7f800000;
constexpr Bits kNan = 0x7fc00000;
constexpr Bits kSign = 0x80000000;

/// The value and the flags.
Result computed(term::FloatFunction function, term::Rounding rounding, std::array<Bits, 3> operands,
                bool is_double = false) {
  const term::FloatOperation operation{.function = function, .rounding = rounding, .is_double = is_double};
  const auto part = [&](term::Op op) {
    return term::compute({.op = op, .width = 64, .detail = static_cast<uint8_t>(operation.code())}, operands[0],
                         operands[1], operands[2]);
  };
  return {part(term::Op::Float), part(term::Op::FloatFlags)};
}

}  // namespace

TEST_CASE("a tie is broken as each rounding says") {
  const auto [rounding, above_one, below_minus_one, integer] = GENERATE(table<term::Rounding, Bits, Bits, int64_t>(
      {{NearestEven, 0, 0, -2}, {TowardZero, 0, 0, -2}, {Down, 0, 1, -3}, {Up, 1, 0, -2}, {NearestAway, 1, 1, -3}}));
  constexpr Bits kHalfStep = 0x33800000;
  CHECK(computed(Add, rounding, {kOne, kHalfStep}) == Result(kOne + above_one, term::kInexact));
  CHECK(computed(Add, rounding, {kSign | kOne, kSign | kHalfStep}) ==
        Result(kSign + kOne + below_minus_one, term::kInexact));
  CHECK(computed(FromInteger, rounding, {(1 << 24) + 1}) == Result(0x4b800000 + above_one, term::kInexact));
  CHECK(computed(Resize, rounding, {0x3ff0000010000000}, true) == Result(kOne + above_one, term::kInexact));
  CHECK(computed(ToInteger, rounding, {0xc0200000}) == Result(integer, term::kInexact));
  // Half of the least subnormal.
  CHECK(computed(Multiply, rounding, {1, 0x3f000000}) == Result(above_one, term::kInexact | term::kUnderflow));
  CHECK(computed(Add, rounding, {kOne, kSign | kOne}) == Result(rounding == Down ? kSign : 0, 0));
}

TEST_CASE("tininess is judged after rounding, and overflow depends on the rounding") {
  // (1 + 2^-23) * (1 - 2^-23) * 2^-126 rounds to the least normal even with an unbounded exponent.
  CHECK(computed(Multiply, NearestEven, {0x3f800001, 0x007fffff}) == Result(0x00800000, term::kInexact));
  // (1 - 2^-24) * 2^-126 would be exact with one.
  CHECK(computed(Multiply, NearestEven, {0x3f7fffff, 0x00800000}) ==
        Result(0x00800000, term::kInexact | term::kUnderflow));
  CHECK(computed(Multiply, NearestEven, {0x3f000000, 0x00800000}) == Result(0x00400000, 0));
  constexpr Bits kLargest = kInfinity - 1;
  CHECK(computed(Add, NearestEven, {kLargest, 0x73000000}) == Result(kInfinity, term::kOverflow | term::kInexact));
  CHECK(computed(Add, TowardZero, {kLargest, 0x73000000}) == Result(kLargest, term::kInexact));
  CHECK(computed(Add, Down, {kLargest, kLargest}) == Result(kLargest, term::kOverflow | term::kInexact));
}

TEST_CASE("a fused product is rounded once, and the invalid cases are flagged") {
  // (1 + 2^-23)^2 - (1 + 2^-22) = 2^-46
  CHECK(computed(Fused, NearestEven, {0x3f800001, 0x3f800001, 0xbf800002}) == Result(0x28800000, 0));
  CHECK(computed(Fused, NearestEven, {kInfinity, 0, kNan}) == Result(kNan, term::kInvalid));
  CHECK(computed(Fused, NearestEven, {kOne, kOne, kNan + 5}) == Result(kNan, 0));
  CHECK(computed(Add, NearestEven, {kInfinity + 1, kOne}) == Result(kNan, term::kInvalid));
  CHECK(computed(Divide, NearestEven, {kOne, kSign}) == Result(kSign | kInfinity, term::kDivideByZero));
  CHECK(computed(Divide, NearestEven, {0, 0}) == Result(kNan, term::kInvalid));
  CHECK(computed(Root, NearestEven, {kSign}) == Result(kSign, 0));
  CHECK(computed(Root, NearestEven, {kSign | 1}) == Result(kNan, term::kInvalid));
}

}  // namespace whittle::test
