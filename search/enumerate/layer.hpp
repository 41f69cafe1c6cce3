#pragma once

#include <deque>
#include <map>
#include <memory>

#include "search/enumerate/columns.hpp"
#include "search/problem.hpp"
#include "search/rows.hpp"
#include "search/space.hpp"

namespace whittle::search::inline WHITTLE_LANES {

using ValueId = uint8_t;
inline constexpr size_t kMaxValues = 64;
/// In a last step, the first unknown of its `Pattern`. The next is one less, and so on.
inline constexpr ValueId kUnknown = 0xff;
inline bool is_unknown(ValueId value) { return value >= kMaxValues; }

/// A step that could be taken: a variant, and the values that it reads.
struct Move {
  const Variant* variant = nullptr;
  std::array<ValueId, kMaxInputs> inputs{};

  const Operation& operation() const { return *variant->operation; }
  unsigned cost() const { return variant->least_cost; }
  std::span<const ValueId> operands() const { return std::span(inputs).first(operation().inputs.size()); }
  /// A bit for each known value that it reads.
  uint64_t reads() const {
    uint64_t values = 0;
    for (const ValueId input : operands()) values |= is_unknown(input) ? 0 : uint64_t{1} << input;
    return values;
  }
  Candidate::Step as_step() const { return {.variant = *variant, .inputs = {operands().begin(), operands().end()}}; }
};

/// An output of the problem, with its values on the screen (see `Bank`).
struct Target {
  Row value;
  Row mask;  ///< The bits that are demanded.
  size_t number = 0;
  Kind kind = 0;
  bool is_all_demanded = true;
  lanes::PairSet pairs = 0;  ///< The pairs of examples in which it differs.

  bool is_met_by(const Row& row) const { return row.matches(value, mask); }
};

/// The screen rows of the values at hand. Those of one kind lie together, so that one sweep can run over them.
class RowsByKind {
 public:
  Row& row(Kind kind, size_t index) { return rows_[kind][index]; }

 private:
  std::map<Kind, std::array<Row, kMaxValues>> rows_;
};

/// The moves that one more step makes possible, namely those that read one of its outputs. They are evaluated forwards
/// for their values, and backwards for what they need as a last step.
///
/// Which moves those are depends only on the kinds of the values. So a layer is laid out once, as batches, and each
/// prefix of that shape merely runs them.
class Layer {
 public:
  struct Forward : Move {
    uint32_t row = 0;         ///< Of its first output.
    uint32_t stride = 0;      ///< From the row of one output to that of the next.
    bool is_unusual = false;  ///< Copied from its `Family`.
    bool is_plain = false;    ///< Whether it gives one value, in the first register file.
    unsigned least_cost = 0;  ///< `cost()`.
    uint64_t read_set = 0;    ///< `reads()`.
  };

  /// Last steps, each with an unknown among its inputs, and what that must be for the step to give one target.
  struct Backward {
    struct Entry : Move {
      const Pattern* pattern = nullptr;
    };
    std::vector<Entry> entries;  ///< Those of one-to-one patterns come first.
    size_t one_to_one = 0;
    std::vector<Row> impossible;
    std::vector<Row> values;
    std::vector<Row> masks;
    std::vector<Hash> hashes;  ///< Of the first `one_to_one` values.
    lanes::Batch batch;
  };

  /// Which moves a layer holds.
  struct Part {
    bool is_tests = false;   ///< The tests that can guard a step, in place of the steps.
    uint64_t must_read = 0;  ///< A bit for each value that all of its moves read.

    auto operator<=>(const Part&) const = default;
  };

  /// `kinds` are those of all values, of which the first `old` belong to earlier layers.
  Layer(const Space& space, RowsByKind& rows_by_kind, std::vector<Kind> kinds, size_t old, bool is_root, Part part);

  /// Makes the moves and their rows, unless that has been done. The layers of a candidate's last steps never need them.
  void lay_out();
  /// The memory that it holds, including its child layers and an estimate for the hash tables of their rows.
  size_t bytes() const;

  /// Works out the rows from the values as they are now. Gives the work.
  uint64_t run();
  /// How often it has been run.
  uint64_t runs() const { return runs_; }
  /// The hash of each row.
  std::span<const Hash> hashes(uint64_t& work);
  /// For each row, the pairs of examples in which it differs.
  std::span<const lanes::PairSet> pairs(uint64_t& work);
  /// The outputs of its moves that are of these kinds, and that differ in all of these pairs of examples.
  Columns& columns(const Kinds& kinds, lanes::PairSet pairs, uint64_t& work);

  /// The layer with other moves for the same values.
  Layer& beside(Part part);

  /// The layer for the outputs of one more step.
  Layer& after(const Operation& operation);
  Layer& after(const Kinds& added);
  Backward& backward(const Target& target);

  const std::vector<Kind>& kinds() const { return kinds_; }
  /// The first of the values that it is the layer for.
  size_t first_value() const { return old_; }
  /// The values of one kind, in order.
  const std::vector<ValueId>& values_of(Kind kind) { return by_kind_[kind]; }
  Row& row_of(ValueId value) { return *value_rows_[value]; }

  std::vector<Forward> moves;
  std::vector<Row> rows;
  /// For each row, the move that makes it and which of its outputs it is.
  std::vector<std::pair<uint32_t, uint8_t>> makers;

 private:
  static constexpr size_t kBundleRows = 48;

  /// Moves that differ in one input, or in their variant, and so are one sweep.
  struct Run {
    const Family* family;
    const Pattern* pattern;
    Move first;
    size_t varying;  ///< The input that varies, or `kMaxInputs` for the variant.
    size_t count;
  };

  /// The outputs that could be the unknowns of a pattern.
  struct Outputs {
    Kinds kinds;
    std::vector<uint32_t> rows;  ///< One for each kind, again and again.
    std::array<std::pair<uint64_t, Columns>, size_t{1} << lanes::kPairs> columns{};  ///< With the run they are from.
  };

  /// The choices for each input, as a range of the values of its kind, and last those for the variant.
  using Ranges = std::array<std::pair<size_t, size_t>, kMaxInputs + 1>;

  Ranges all_choices(const Family& family, unsigned unknown);
  size_t old_of(Kind kind);
  void plan(const Family& family, const Pattern* pattern, std::vector<Run>& runs);
  void plan_product(const Family& family, const Pattern* pattern, Ranges ranges, std::vector<Run>& runs);
  void add_run(const Run& run, std::vector<Run>& runs);
  Outputs& outputs_of(const Kinds& kinds);
  Move move_of(const Run& run, size_t index);
  std::vector<lanes::Source> sources_of(const Run& run);
  /// Short runs of a long program, whose operands are copied together so that they can be one sweep. Or just one run.
  using Bundle = std::span<const Run>;
  static std::vector<Bundle> bundles_of(std::span<const Run> runs);
  static size_t size_of(Bundle bundle);
  std::vector<lanes::Source> sources_of(Bundle bundle, lanes::Batch& batch);

  const Space& space_;
  RowsByKind& rows_by_kind_;
  std::vector<Kind> kinds_;
  size_t old_;
  bool is_root_;
  Part part_;
  bool is_laid_out_ = false;
  std::map<Kind, std::vector<ValueId>> by_kind_;
  std::vector<Row*> value_rows_;
  std::vector<std::unique_ptr<Layer>> children_;
  std::map<Part, std::unique_ptr<Layer>> parts_;
  std::vector<std::unique_ptr<Backward>> backwards_;
  lanes::Batch batch_;
  std::deque<std::array<Row, kBundleRows>> bundled_;  ///< For each operand.

  uint64_t runs_ = 0;
  // What is worked out from the rows when it is first needed.
  std::vector<Hash> hashes_;
  bool has_hashes_ = false;
  std::vector<lanes::PairSet> pairs_;
  bool has_pairs_ = false;
  std::deque<Outputs> outputs_;
};

}  // namespace whittle::search::inline WHITTLE_LANES
