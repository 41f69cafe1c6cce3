#pragma once

#include <algorithm>
#include <bit>
#include <bitset>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "term/term.hpp"

namespace whittle::isa {

using term::Bits;
using term::Term;

/// An index into `Isa::registers`. Flags and accumulators are registers like any other.
using Reg = uint8_t;
inline constexpr unsigned kRegBits = 8;
inline constexpr size_t kMaxRegisters = 128;
using RegSet = std::bitset<kMaxRegisters>;

/// Calls `visit` with each register of a set, lowest first.
template <typename Visit>
void each_member(const RegSet& set, Visit visit) {
  constexpr size_t kChunk = 64;
  for (size_t first = 0; first < kMaxRegisters; first += kChunk) {
    for (uint64_t bits = ((set >> first) & RegSet(UINT64_MAX)).to_ullong(); bits != 0; bits &= bits - 1)
      visit(static_cast<Reg>(first + std::countr_zero(bits)));
  }
}

inline std::vector<Reg> members(const RegSet& set) {
  std::vector<Reg> result;
  result.reserve(set.count());
  each_member(set, [&](Reg reg) { result.push_back(reg); });
  return result;
}

inline RegSet set_of(const std::vector<Reg>& list) {
  RegSet set;
  for (const Reg reg : list) set.set(reg);
  return set;
}

struct Register {
  std::string name;
  /// Its value before an instruction or on entry to a function: a variable of its name, or its hard-wired value.
  Term value;
  /// Registers of one file hold the same kind of value. A register declared alone is a file of its own.
  Reg file = 0;
  bool is_wired = false;  ///< Whether it ignores writes, and reads as a constant or as the program counter.
};

/// The registers that an operand may name.
struct RegisterClass {
  std::string name;
  std::vector<std::optional<Reg>> by_code;
  RegSet members;
  Reg first = 0;
  unsigned code_width = 0;
  /// How many registers in a row each member stands for, the lowest bits first. For example, a class in which `d1`
  /// overlaps `s2` and `s3` has the member `s2`, a span of 2, and the stem "d".
  unsigned span = 1;
  std::string stem{};

  std::vector<Reg> spanned_by(Reg member) const {
    std::vector<Reg> all(span);
    std::iota(all.begin(), all.end(), member);
    return all;
  }
  size_t code_of(Reg reg) const { return static_cast<size_t>(std::ranges::find(by_code, reg) - by_code.begin()); }
};

}  // namespace whittle::isa
