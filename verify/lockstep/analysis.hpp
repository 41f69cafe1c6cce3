#pragma once

#include "verify/equivalence.hpp"
#include "verify/lockstep/frame.hpp"

namespace whittle::verify::lockstep {

/// All that a proof needs to know of one function by itself. Making one may throw `Unsupported`.
class Analysis {
 public:
  Analysis(const Subject& original, SemanticsCache& semantics, const Question& question);
  Analysis(const Subject& replacement, SemanticsCache& semantics, const Analysis& original);

  size_t places() const { return program.first_cell + frame.cells().size(); }
  Place place_of_cell(size_t index) const { return program.first_cell + static_cast<Place>(index); }
  /// Bit-level liveness before an op: the bits of each place that observable behaviour may depend on.
  std::span<const Bits> demanded(Position at) const { return {&demands_[at * places()], places()}; }
  /// Whether the op leaves the cell beyond the stack pointer, where an interrupt may overwrite it.
  bool exposes(Position at, const Frame::Cell& cell) const {
    return cell.depth > program.ops[at].depth.value_or(cell.depth);
  }

  /// Where a cell lies in the value of `bytes` bytes at `offset`.
  unsigned shift_of(const Frame::Cell& cell, int64_t offset, unsigned bytes) const {
    const auto lead = static_cast<unsigned>(cell.offset - offset);
    return 8 * (program.isa->big_endian ? bytes - lead - cell.bytes : lead);
  }

  const Program program;
  const Frame frame;
  MemoryRule memory = MemoryRule::Strict;
  bool may_reorder_loads = false;  ///< Whether a replacement may reorder or drop loads.

 private:
  void find_demands();
  void through(Position at, std::span<Bits> live) const;
  void through_access(Position at, std::span<Bits> live) const;
  void through_event(Position at, std::span<Bits> live) const;

  std::vector<Bits> demands_;
};

}  // namespace whittle::verify::lockstep
