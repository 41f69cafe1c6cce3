#pragma once

#include "opt/analyses.hpp"
#include "opt/block_frequencies.hpp"

namespace whittle::opt {

/// The cost of some blocks, or the difference that a patch makes to it.
struct BlockCost {
  Scenarios cycles;
  int64_t bytes = 0;
  int64_t length = 0;
  int64_t branches = 0;      ///< Those that may go either way.
  int64_t withheld = 0;      ///< Instructions that the options rule out.
  int64_t out_of_reach = 0;  ///< Instructions that cannot reach their labels.
  /// The instructions of each timing whose cycles depend on data.
  absl::btree_map<const isa::Timing*, int64_t> data_timed;

  /// Whether a difference is a gain (less), a tie or a loss.
  std::partial_ordering compare_to_zero(sim::Goal goal) const;
};

/// Estimates what a patch does to a function's cost, from the blocks that it changes and their neighbours. It lays them
/// out as the writer will, but takes their addresses from when the pass began. `sim::cost_of` has the last word.
class PatchCosts {
 public:
  PatchCosts(FunctionContext& context, ir::BlockGraph& graph, const ir::Layout& layout,
             const FunctionAnalyses& analyses);

  struct Estimate {
    BlockCost difference;
    BlockFrequencies::Difference frequencies;
    absl::btree_map<BlockId, int64_t> addresses;  ///< Of the blocks that are new or have moved.
    term::TermMap<int> literals;                  ///< How many more loads each of the function's own literals has.
  };
  /// `change` has just been applied to the graph, and is again when this returns.
  Estimate estimate(const ir::Change& change);
  /// Takes note that the change stays.
  void keep(const Estimate& estimate);
  /// Works frequencies and addresses out anew.
  void refresh();

  const BlockFrequencies& frequencies() const { return *frequencies_; }
  /// About how many bytes lie from the end of one block to the start of another.
  int64_t distance(BlockId from, BlockId to) const {
    return addresses_[to] - addresses_[from] - layout_.rough_bytes(from);
  }
  /// What an instruction needs of the pipeline, whatever its operands.
  struct Timed {
    sim::Usage usage;
    std::array<sim::Figures, 2> figures;  ///< Not taken, and taken.
    bool depends_on_data = false;
    bool is_withheld = false;
  };
  const Timed& timing_of(const ir::Instruction& insn) const;

 private:
  class Pricer;

  std::set<BlockId> affected_by(const ir::Change& change) const;
  std::set<BlockId> with_slot_sharers(const std::set<BlockId>& ids) const;
  void count_literals(const ir::Instruction& insn, int count, term::TermMap<int>& loads) const;

  FunctionContext& context_;
  ir::BlockGraph& graph_;
  const FunctionAnalyses& analyses_;
  const ir::Layout& layout_;
  std::unique_ptr<BlockFrequencies> frequencies_;
  ir::PerBlock<int64_t> addresses_;
  absl::flat_hash_map<std::string, std::pair<BlockId, unsigned>> data_labels_;  ///< With the offset of each.
  term::TermMap<int> literal_loads_;                                            ///< By address.
  mutable absl::node_hash_map<std::shared_ptr<const isa::Effect>, Timed> timings_;
};

}  // namespace whittle::opt
