#pragma once

#include <deque>

#include "lanes/key_set.hpp"
#include "search/enumerate/needs.hpp"

namespace whittle::search::inline WHITTLE_LANES {

/// The search state as the `Prefilter` lays it out: the lanes of a row are 16 moves that could be the prefix's next
/// step, a *block*, rather than 16 examples. Each probe has its own set of rows, a *plane*.
///
/// Most moves are ruled out on the first probe, so a plane is brought up to date only when it is asked for.
class Planes {
 public:
  /// How many blocks are worked backwards from at once.
  static constexpr size_t kBlocks = 16;

  struct Plane {
    size_t lane = 0;  ///< That of its probe on the screen.
    RowsByKind values;
    Row wanted;
    Row demanded;
    lanes::KeySet needed;     ///< The prefix's exact needs, and the target itself.
    lanes::KeySet reachable;  ///< The values that are one step from the prefix.
    /// If immediates are solved for: the prefix's exact needs and then its telling ones, each filling a row.
    std::vector<Row> need_values;
    std::vector<Row> need_masks;
    std::array<Row, kBlocks> moves;  ///< What the moves give.
  };

  /// The last steps that read the move, worked backwards on one plane. Each has `kBlocks` rows. Only the first
  /// plane has those that are not one to one.
  struct Inverses {
    std::vector<Row> impossible;
    std::vector<Row> needed;
    std::vector<Row> masks;
  };

  Planes(const Space& space, const Bank& bank, Prefix& prefix) : space_(space), bank_(bank), prefix_(prefix) {}

  /// Forgets all that earlier tasks have left.
  void reset();
  /// Takes the prefix as it stands, with its needs. `after` is its layer for the moves.
  void set_prefix(const Needs& needs, Layer& after);
  /// Takes the screen rows of up to `kBlocks` blocks of moves.
  void set_moves(std::span<const Row* const> rows);
  /// Chooses the block to go forwards from, and the values that the step after it must read too.
  void set_block(size_t block, uint64_t must_read);

  const Layer::Backward& last_steps() const { return *frame_->last_steps; }
  Plane& plane(size_t probe);
  const lanes::KeySet& reachable(size_t probe);
  const Inverses& inverses(size_t probe);
  /// A value of the prefix, or that of the moves, block by block.
  lanes::Source source_of(ValueId value, size_t probe);
  /// The steps that could follow the moves of the block, evaluated.
  Layer& forward(size_t probe);
  /// The same steps for any block, not evaluated.
  Layer& steps_reading(uint64_t must_read) { return layout(0).layer.beside({.must_read = must_read}); }

  size_t bytes() const;

 private:
  struct Layout {
    Layer layer;
    lanes::Batch backward{};
    Inverses inverses{};
  };
  /// What is laid out for the prefixes of one shape, and one target.
  struct Frame {
    const Layer::Backward* last_steps = nullptr;
    std::array<std::unique_ptr<Layout>, kProbes> layouts;
    std::deque<Row> parameters;
  };
  /// One layer's share of `Plane::reachable`.
  struct Level {
    const Layer* layer;
    uint64_t run;
    size_t end;
  };

  Layout& layout(size_t probe);
  void load_prefix(size_t probe);
  void load_moves(size_t probe);

  const Space& space_;
  const Bank& bank_;
  Prefix& prefix_;
  std::deque<Plane> planes_;
  std::array<std::vector<Level>, kProbes> levels_;
  std::map<std::pair<const Layer*, size_t>, Frame> frames_;

  const Needs* needs_ = nullptr;
  Layer* after_ = nullptr;
  Frame* frame_ = nullptr;
  std::span<const Row* const> moves_;
  size_t block_ = 0;
  uint64_t must_read_ = 0;
  // Probes are asked for in order. These say how many planes are up to date.
  size_t with_prefix_ = 0;
  size_t with_moves_ = 0;
  size_t with_forward_ = 0;
  std::array<Layer*, kProbes> forward_{};
};

}  // namespace whittle::search::inline WHITTLE_LANES
