#pragma once

#include <set>

#include "opt/regions/region.hpp"
#include "verify/equivalence.hpp"

namespace whittle::opt {

/// Nodes of a DAG by their index, adjacent or not, that feed one another. One past the last index is the jump.
using Slice = std::set<size_t>;

/// Finds the slices of a DAG, and makes regions of them.
class Slicer {
 public:
  /// The DAG must have no dead nodes.
  Slicer(std::shared_ptr<const Dag> dag, verify::MemoryRule memory);

  /// Those of up to `largest` nodes. They may hold loads, stores and the closing branch. Small ones come first.
  std::vector<Slice> slices(size_t largest) const;
  /// Those that are too large for the enumerator: each group of nodes that only compute and that feed one another.
  std::vector<Slice> wide_slices() const;
  /// All of the DAG, if it can be one slice.
  std::optional<Slice> everything() const;

  /// There is none if the search cannot take the slice; or, unless it `is_wide`, if it has many inputs or outputs.
  std::optional<Region> region_of(const Slice& slice, bool is_wide = false);

 private:
  class RegionMaker;
  /// Which nodes join a slice, nearest first.
  enum class Growth : uint8_t {
    Private,  ///< Those that serve only the slice.
    Shared,   ///< Any that feed it or that it feeds.
    Memory,   ///< Loads and stores too, and what reads the base of one.
  };

  const Dag::Node& node_at(size_t index) const;
  bool is_needed_outside(Dag::ValueId value, const Slice& slice) const;
  bool is_free(size_t index) const;
  bool is_plain_access(size_t index) const;
  bool has_plain_branch() const;
  bool feeds(size_t from, size_t to) const;
  bool reads_base_of(size_t reader, size_t access) const;
  bool joins(size_t node, const Slice& slice, Growth growth) const;

  std::shared_ptr<const Dag> shared_;
  const Dag& dag_;
  verify::MemoryRule memory_;
  std::vector<Bits> demanded_;
  std::vector<absl::InlinedVector<size_t, 2>> users_;  ///< By value, the nodes that read it; `SIZE_MAX` for an exit.
  Dag scratch_;                                        ///< Where a slice is made again, over variables.
};

}  // namespace whittle::opt
