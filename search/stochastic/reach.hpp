#pragma once

#include <deque>

#include "search/stochastic/window.hpp"

namespace whittle::search::inline WHITTLE_LANES::stochastic {

/// A placeholder, among the inputs of a rewrite's last step, for the result of its first step.
inline constexpr ValueId kPending = kNone - 1;

/// Choices of inputs for operations that read the same kinds, laid out so that one sweep runs over them all.
struct Grid {
  static constexpr size_t kMost = 48;

  std::array<int, kMaxInputs> kinds{};  ///< Negative for an input that is absent or unknown.
  bool is_unordered = false;            ///< Whether the first two inputs come in only one order.
  std::vector<std::array<ValueId, kMaxInputs>> choices;
  std::vector<Row> rows;  ///< Input by input, of those that are known.
  absl::InlinedVector<lanes::Source, kMaxInputs> sources;
};

/// Rows that each come from a variant and a choice of its inputs.
class Listing {
 public:
  void clear();
  size_t size() const { return blocks_of_rows_.size(); }
  /// Adds a row for each choice of the grid, and gives the first.
  size_t add(const Variant& variant, const Grid& grid, size_t output, Kind kind);

  Step step(size_t row) const;
  size_t output(size_t row) const { return block(row).output; }
  Kind kind(size_t row) const { return block(row).kind; }

 private:
  struct Block {
    const Variant* variant;
    const Grid* grid;
    size_t first;
    size_t output;
    Kind kind;
  };
  const Block& block(size_t row) const { return blocks_[blocks_of_rows_[row]]; }

  std::vector<Block> blocks_;
  std::vector<uint16_t> blocks_of_rows_;
};

/// What is one step away from a window: the values that a step makes, and what a last step needs to give a target.
class Reach {
 public:
  explicit Reach(ChainContext& context) : context_(context) {}

  /// Forgets all steps. `Runner::show` must have evaluated the draft.
  void reset(const Draft& draft, const Window& window);
  void add_forward(const Variant& variant);
  void add_backward(const Variant& variant, Kind kind, const Row& wanted, const Row& mask);
  /// With `kPending` for the inputs that have a bit in `unknown`.
  const Grid& grid(const Operation& operation, unsigned unknown);

  Listing made;
  std::vector<Row> values;  ///< Of `made`, and perhaps more.

  Listing needs;  ///< Their kind is that of the unknown.
  std::vector<Row> impossible;
  std::vector<Row> needed;
  std::vector<Row> masks;

 private:
  void lay_out(Grid& grid);

  ChainContext& context_;
  const Draft* draft_ = nullptr;
  const Window* window_ = nullptr;
  std::deque<Grid> grids_;
  size_t grids_in_use_ = 0;
};

}  // namespace whittle::search::inline WHITTLE_LANES::stochastic
