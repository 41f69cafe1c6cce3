#pragma once

#include <deque>

#include "search/enumerate/needs.hpp"

namespace whittle::search {

/// Filters the moves for the third-last step, at a fraction of the cost of running the `Finisher` on each.
///
/// It transposes the usual layout: the lanes of a row are 16 different moves rather than 16 examples, and each of four
/// examples, the probes, has its own set of rows, a plane. So one run of a layer extends 16 prefixes by a step. A move
/// passes if, on the probes, any value that it leads to meets any need. The probes are part of the screen, so the
/// prefilter never rejects a move that the finisher could complete.
class Prefilter {
 public:
  Prefilter(const Space& space, const Bank& bank, Prefix& prefix) : space_(space), bank_(bank), prefix_(prefix) {}

  /// Whether the prefilter models every way to finish in this space. It does not model solved immediates, or last steps
  /// that read two outputs of one step.
  static bool suits(const Space& space) { return space.solved.empty() && space.twins.empty(); }

  void reset(unsigned cost_limit);
  /// Whether the prefix lacks just one target, and filtering has rejected enough moves so far to pay. It rejects few if
  /// each example carries little information, as with a one-bit result.
  bool is_of_use() const;
  /// Those of `moves` that pass, in order. The prefix must be explored and indexed.
  std::span<const uint32_t> filter(const Needs& needs, std::span<const uint32_t> moves);
  size_t bytes() const;

 private:
  using LaneSet = lanes::LaneSet;
  using Block = std::array<Row, lanes::kLanes>;

  /// What is laid out for the prefixes of one shape, and one target.
  struct Frame {
    std::vector<std::unique_ptr<Layer>> planes;
    const Layer::Backward* last_steps = nullptr;  ///< Those that read the move's value.
    lanes::Batch backward;                        ///< For them, on the whole screen, over `block_`.
    std::vector<Block> impossible;
    std::vector<Block> needed;
    std::deque<Row> parameters;
  };

  Frame& frame_for(const Operation& operation);
  void lay_out_backward(Frame& frame, Layer& layer);
  void load(const Needs& needs);

  void work_backwards(std::span<const uint32_t> moves);
  void work_forwards();
  LaneSet meet(const Needs::List& list, size_t need);

  const Space& space_;
  const Bank& bank_;
  Prefix& prefix_;
  unsigned cost_limit_ = 0;
  size_t filtered_ = 0;
  size_t let_through_ = 0;

  std::array<RowsByKind, lanes::kPlanes> rows_by_kind_;
  std::map<std::pair<const Layer*, size_t>, Frame> frames_;
  Block block_;  ///< The values of the moves that are being worked backwards from.

  // For the present prefix:
  const Needs* needs_ = nullptr;
  Frame* frame_ = nullptr;
  std::vector<Word> table_;     ///< The keys of its exact needs.
  std::vector<Row> keys_;       ///< Those of each move's own needs, and then those that had no room in the table.
  std::vector<uint32_t> held_;  ///< The move in each lane of the planes.
  std::vector<uint32_t> passed_;

  std::vector<LaneSet> alive_;
  std::vector<Row> operands_;
  lanes::Batch batch_;
};

}  // namespace whittle::search
