#pragma once

#include <absl/container/inlined_vector.h>
#include <absl/functional/function_ref.h>

#include "search/enumerate/prefix.hpp"

namespace whittle::search::inline WHITTLE_LANES {

/// Rules out values as the unknown of a last step, on one example after another.
///
/// It takes rows whose lanes are different values on one example, and keeps for each row the lanes that have passed all
/// tests so far. Each test gives the union of those. Once that is empty, `alive` means nothing.
class Sieve {
 public:
  using LaneSet = lanes::LaneSet;
  using Sources = absl::InlinedVector<lanes::Source, 8>;

  Sieve(const Bank& bank, Prefix& prefix) : bank_(bank), prefix_(prefix) {}

  /// Starts with these lanes of each row.
  void start(size_t rows, LaneSet lanes) { alive_.assign(rows, lanes); }
  /// Starts with those of `lanes` that each row has in `usable`.
  void start(std::span<const LaneSet> usable, LaneSet lanes);
  std::span<LaneSet> alive() { return alive_; }

  /// Keeps the values that have the bits of a partial need in one lane of the screen.
  LaneSet keep_bits(lanes::Source rows, const Row& value, const Row& mask, size_t lane);
  /// Keeps those from which a last step gives a target in one lane of the screen. `inputs` has one for each operand.
  LaneSet keep_giving(const Layer::Backward::Entry& last, Sources inputs, const Target& target, size_t lane);
  /// Keeps those that are in `keys`, or equal the same lane of one of `others`.
  LaneSet keep_keys(const Row* rows, const lanes::KeySet& keys, std::span<const Row> others = {});
  /// Keeps those for which one immediate does on every probe. `solver` is a program of an `ImmediateSolver`.
  LaneSet keep_solvable(const lanes::Program& solver, absl::FunctionRef<Sources(size_t probe)> inputs_on);

  /// Starts with the items of `columns`, and tests them for a partial need on the probes until no more than `few` are
  /// left. `known` has the last step's other operands. Says whether any are left.
  bool sift(Columns& columns, const Layer::Backward::Entry& last, const Row& value, const Row& mask, Layer& known,
            const Target& target, size_t few);

  /// Runs a last step on `count` rows. Gives the output that is to be the target.
  lanes::Source run(const Layer::Backward::Entry& last, Sources inputs, size_t count);

 private:
  const Bank& bank_;
  Prefix& prefix_;
  std::vector<LaneSet> alive_;
  std::array<Row, kMaxInputs> operands_;
  std::vector<Row> parameters_;
  /// What `last_batch_` runs.
  struct {
    const Operation* operation = nullptr;
    size_t count = 0;
    Sources inputs{};
    std::span<const lanes::Source> outputs{};
  } bound_;
  lanes::Batch last_batch_;
  lanes::Batch batch_;
  lanes::Batch first_batch_;  ///< For results on the first probe, while `batch_` has those on another.
};

}  // namespace whittle::search::inline WHITTLE_LANES
