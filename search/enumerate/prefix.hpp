#pragma once

#include <cstring>

#include "search/enumerate/examples.hpp"
#include "search/enumerate/layer.hpp"
#include "search/enumerate/table.hpp"

namespace whittle::search::inline WHITTLE_LANES {

/// One row of a layer: a value that one more step would make.
struct Reach {
  Layer* layer = nullptr;
  uint32_t row = 0;

  const Layer::Forward& move() const { return layer->moves[layer->makers[row].first]; }
  size_t output() const { return layer->makers[row].second; }
  Kind kind() const { return move().operation().outputs[output()].kind; }
  const Row& values() const { return layer->rows[row]; }
};

/// The first steps of a candidate, as a stack, with every value that they give and every value one step further.
class Prefix {
 public:
  struct Level {
    Layer* layer = nullptr;
    Move move;              ///< The step that led here. The root has none.
    size_t first_move = 0;  ///< Moves are numbered through all layers.
    size_t first_value = 0;
    unsigned cost = 0;
    bool has_unusual_step = false;
    uint64_t used = 0;     ///< A bit for each value that a step reads or that is a target.
    uint64_t unread = 0;   ///< A bit for each value that is not used, and is the only output of its step.
    unsigned missing = 0;  ///< A bit for each target that is not at hand.
    bool is_explored = false;
    bool is_indexed = false;
    size_t index_size = 0;  ///< The size of `index_` before this level's rows were added.
  };

  Prefix(const Problem& problem, const Space& space, const Bank& bank);

  /// Goes back to no steps, and reads the bank anew.
  void reset();
  /// `move` must outlive the step. If it is one of the layers' own, `made` says where its rows already are.
  void push(const Move& move, const Reach* made = nullptr);
  void pop();

  size_t depth() const { return levels_.size() - 1; }
  const std::vector<Level>& levels() const { return levels_; }
  const Level& top() const { return levels_.back(); }
  size_t value_count() const { return top().layer->kinds().size(); }
  size_t move_count() const;
  size_t bytes() const { return root_.bytes(); }
  /// The first row of the move with this number.
  Reach reach(size_t move) const;
  const Target& target(size_t number) const { return targets_[number]; }
  /// The missing target to work backwards from. If one step gives the flags and more, only the flags lead to it.
  const Target& key_target() const;

  /// Works out the rows of the top layer.
  void explore();
  /// Makes the rows of the top layer, which is explored, available to `find`.
  void index();
  template <typename Visit>
  void find(Hash hash, Visit visit) const {
    index_.find(hash, visit);
  }

  /// Whether, on the whole bank, a move only recomputes a value that the prefix has.
  bool is_at_hand(const Reach& reach);
  /// Whether, on the whole bank, an earlier move that costs no more makes the same value. With `needs_proof`, its
  /// term must be the same too.
  bool is_made_earlier(const Reach& reach, bool needs_proof);
  /// Whether, on the whole bank, the top step only recomputed earlier values.
  bool top_is_redundant();
  /// How many steps are neither read nor give a target.
  size_t idle_steps(uint64_t also_used = 0) const;

  /// A value on the whole bank.
  const Row* on_bank(ValueId value);
  /// The outputs of a move on the whole bank, one after another. They last until the next call.
  const Row* on_bank(const Move& move);
  bool agree(const Row* a, const Row* b) const { return std::memcmp(a, b, bank_.rows() * sizeof(Row)) == 0; }

  /// Whether a value on the whole bank has the demanded bits of a target.
  bool gives(const Row* values, const Target& target) const;

  Candidate candidate() const;

  uint64_t work = 0;

 private:
  void evaluate(const Move& move, bool whole_bank, std::span<Row* const> destinations);
  void note_targets(Level& level);
  Term term_of(const Move& move);

  const Problem& problem_;
  const Bank& bank_;
  RowsByKind rows_by_kind_;
  Layer root_;
  std::vector<Level> levels_;
  std::vector<Target> targets_;
  std::vector<size_t> results_;  ///< The value of each target that is at hand.
  StackTable<Reach> index_;
  std::vector<Row> bank_rows_;
  size_t on_bank_ = 0;       ///< The levels whose values are in `bank_rows_`.
  std::vector<Term> terms_;  ///< Those of the first values, as far as they have been needed.
  std::vector<Row> spare_;
  std::vector<Row> parameters_;
  lanes::Batch batch_;
};

}  // namespace whittle::search::inline WHITTLE_LANES
