#pragma once

#include <span>
#include <vector>

#include "lanes/kernels.hpp"

namespace whittle::lanes::inline WHITTLE_LANES {

/// The work of a simple step on one row.
inline constexpr size_t kRowWork = kLaneBits / 32;

/// Programs bound to the rows that they read and write. Binding is done once; a batch can then be run any number of
/// times on new contents of those rows, at the cost of one dispatch per step however many rows there are.
class Batch {
 public:
  /// Appends `program` over `count` rows, and returns where its outputs will be.
  ///
  /// With `destinations`, for all outputs or for the first few, they go there, and only this batch may write to those
  /// rows. Otherwise they are left in scratch rows, which the next program that is added will reuse.
  ///
  /// If `gated`, the other outputs are left unwritten unless a row of the first one is zero.
  std::span<const Source> add(const Program& program, std::span<const Source> inputs, size_t count,
                              std::span<Row* const> destinations = {}, bool gated = false);

  /// Appends a copy of `count` rows.
  void copy(Source from, size_t count, Row* to);

  /// With `most_rows`, each program runs on only its first rows.
  void run(uint32_t most_rows = UINT32_MAX) const { run_sweeps(sweeps_, most_rows); }
  void clear() {
    sweeps_.clear();
    work_ = 0;
  }

  /// Binds and runs one program by itself.
  std::span<const Source> run(const Program& program, std::span<const Source> inputs, size_t count,
                              std::span<Row* const> destinations = {}) {
    clear();
    const std::span<const Source> outputs = add(program, inputs, count, destinations);
    run();
    return outputs;
  }

  /// The work of one run, not counting the steps that a gate can skip.
  size_t work() const { return work_; }
  size_t bytes() const;

 private:
  Source emit(Code code, const std::array<Source, 3>& args, size_t count, Row* results);
  void deliver(const Program& program, size_t output, size_t count, Row* destination);

  std::vector<Sweep> sweeps_;
  std::vector<std::vector<Row>> scratch_;  ///< The last is the largest. Earlier sweeps may point into the others.
  std::vector<Source> values_;
  std::vector<Source> outputs_;
  size_t work_ = 0;
};

}  // namespace whittle::lanes::inline WHITTLE_LANES
