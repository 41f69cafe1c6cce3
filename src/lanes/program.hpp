#pragma once

#include <span>
#include <vector>

#include "lanes/widths.hpp"
#include "term/term.hpp"

namespace whittle::lanes {

/// Operations on lanes. Comparisons give 0 or 1, and shifts take their amount modulo the bits of a lane.
enum class Code : uint8_t {
  Copy,
  Add,
  Sub,
  And,
  Or,
  Xor,
  AndNot,  ///< a & ~b
  Shl,
  Shr,
  Sar,
  Eq,
  Ult,
  Slt,
  Select,  ///< a != 0 ? b : c
  Extend,  ///< The low half of `a`, with copies of its sign.
  Popcount,
  Clz,
  Mul,
  MulHigh,  ///< Unsigned.
  Div,      ///< Unsigned; all ones for a zero divisor.
  Gate,     ///< Only in a batch: skips ahead unless a row of `a` is zero.
};

/// Terms lowered to lane operations. Values are numbered inputs first, then constants, then the results of steps.
struct Program {
  using Ref = uint32_t;
  struct Step {
    Code code;
    std::array<Ref, 3> args;
    uint32_t slot = 0;  ///< Where its result is kept. Steps share slots, so that a long program stays in the cache.
  };

  size_t inputs = 0;
  FilledRows constants;
  std::vector<Step> steps;
  std::vector<Ref> outputs;
  size_t slots = 0;
  size_t first_output_steps = 0;  ///< The first output needs only this many steps.

  /// The work of one row, in units of about one simple step.
  unsigned weight() const;
};

constexpr unsigned weight_of(Code code) {
  if (code == Code::Div) return 12;
  if (code == Code::Clz) return 2;
  return code == Code::MulHigh || code == Code::Popcount ? 3 : 1;
}

/// Inputs are variables and, like outputs, fit in a lane. Terms in between may be wider, but dividing or rotating
/// those, or counting their bits, throws `Unsupported`. So do floats.
Program compile(std::span<const term::Term> inputs, std::span<const term::Term> outputs, unsigned lane_bits);

}  // namespace whittle::lanes
