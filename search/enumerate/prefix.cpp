#include "search/enumerate/prefix.hpp"

#include <absl/container/inlined_vector.h>

#include "search/enumerate/repeats.hpp"
#include "support/budgets.hpp"

namespace whittle::search::inline WHITTLE_LANES {
namespace {

std::vector<Kind> kinds_of(const Problem& problem) {
  std::vector<Kind> kinds;
  kinds.reserve(problem.inputs.size());
  for (const Problem::Value& input : problem.inputs) kinds.push_back(input.kind);
  return kinds;
}

}  // namespace

Prefix::Prefix(const Problem& problem, const Space& space, const Bank& bank)
    : problem_(problem),
      bank_(bank),
      root_(space, rows_by_kind_, kinds_of(problem), 0, true, {}),
      results_(problem.outputs.size()) {
  for (const Problem::Value& output : problem.outputs) {
    const auto every_bit = term::ones(output.width);
    targets_.push_back({.value = {},
                        .mask = Row::filled(output.demanded & every_bit),
                        .number = targets_.size(),
                        .kind = output.kind,
                        .is_all_demanded = (every_bit & ~output.demanded) == 0});
  }
}

void Prefix::reset() {
  index_.truncate(0);
  bank_rows_.resize(kMaxValues * bank_.rows());
  for (size_t i = 0; i < problem_.inputs.size(); ++i) {
    root_.row_of(static_cast<ValueId>(i)) = *bank_.input(i);
    std::copy_n(bank_.input(i), bank_.rows(), &bank_rows_[i * bank_.rows()]);
  }
  for (Target& target : targets_) {
    target.value = *bank_.output(target.number);
    lanes::compare_pairs({&target.value, 1}, &target.pairs);
  }
  levels_.assign(1, {.layer = &root_,
                     .move = {},
                     .missing = static_cast<unsigned>(term::ones(static_cast<unsigned>(targets_.size())))});
  on_bank_ = 1;
  terms_.clear();
  note_targets(levels_.back());
}

void Prefix::push(const Move& move, const Reach* made) {
  const Operation& operation = move.operation();
  Level level{.layer = &top().layer->after(operation),
              .move = move,
              .first_move = top().first_move + top().layer->moves.size(),
              .first_value = value_count(),
              .cost = top().cost + move.cost(),
              .has_unusual_step = top().has_unusual_step || (made != nullptr && made->move().is_unusual),
              .used = top().used | move.reads(),
              .unread = top().unread | (operation.outputs.size() == 1 ? uint64_t{1} << value_count() : 0),
              .missing = top().missing};

  absl::InlinedVector<Row*, 8> rows;
  for (size_t i = 0; i < operation.outputs.size(); ++i) {
    rows.push_back(&level.layer->row_of(static_cast<ValueId>(level.first_value + i)));
    if (made != nullptr) *rows.back() = made->layer->rows[made->move().row + (i * made->move().stride)];
  }
  if (made == nullptr) evaluate(move, false, rows);
  work += budgets::price::kPrefixStep;
  note_targets(levels_.emplace_back(level));
}

void Prefix::pop() {
  if (top().is_indexed) index_.truncate(top().index_size);
  levels_.pop_back();
  on_bank_ = std::min(on_bank_, levels_.size());
  if (terms_.size() > value_count()) terms_.resize(value_count());
}

void Prefix::note_targets(Level& level) {
  for (size_t value = level.first_value; value < value_count(); ++value) {
    const auto id = static_cast<ValueId>(value);
    for (const Target& target : targets_) {
      if ((level.missing >> target.number & 1) == 0 || !target.is_met_by(level.layer->row_of(id))) continue;
      if (level.layer->kinds()[value] != target.kind || !gives(on_bank(id), target)) continue;
      level.missing &= ~(1U << target.number);
      level.used |= uint64_t{1} << value;
      results_[target.number] = value;
    }
  }
  level.unread &= ~level.used;
}

bool Prefix::gives(const Row* values, const Target& target) const {
  return std::equal(values, values + bank_.rows(), bank_.output(target.number),
                    [&](const Row& got, const Row& wanted) { return got.matches(wanted, target.mask); });
}

const Target& Prefix::key_target() const {
  for (const Target& target : targets_) {
    if (target.kind == kFlags && (top().missing >> target.number & 1) != 0) return target;
  }
  return targets_[static_cast<size_t>(std::countr_zero(top().missing))];
}

size_t Prefix::move_count() const {
  top().layer->lay_out();
  return top().first_move + top().layer->moves.size();
}

Reach Prefix::reach(size_t move) const {
  const Level* level = &top();
  while (move < level->first_move) --level;
  return {.layer = level->layer, .row = level->layer->moves[move - level->first_move].row};
}

void Prefix::explore() {
  if (!std::exchange(levels_.back().is_explored, true)) work += top().layer->run();
}

void Prefix::index() {
  if (std::exchange(levels_.back().is_indexed, true)) return;
  Layer& layer = *top().layer;
  const std::span<const Hash> hashes = layer.hashes(work);
  levels_.back().index_size = index_.size();
  for (uint32_t row = 0; row < layer.rows.size(); ++row) index_.push(hashes[row], {.layer = &layer, .row = row});
  work += 6 * layer.rows.size();
}

void Prefix::evaluate(const Move& move, bool whole_bank, std::span<Row* const> destinations) {
  const Operation& operation = move.operation();
  absl::InlinedVector<lanes::Source, 8> sources;
  for (size_t i = 0; i < operation.inputs.size(); ++i) {
    sources.push_back(whole_bank ? lanes::each(&bank_rows_[move.inputs[i] * bank_.rows()])
                                 : lanes::same(top().layer->row_of(move.inputs[i])));
  }
  parameters_.resize(operation.parameters.size());
  for (size_t i = 0; i < parameters_.size(); ++i)
    sources.push_back(lanes::same(parameters_[i] = Row::filled(move.variant->parameters[i])));
  batch_.run(operation.forward, sources, whole_bank ? bank_.rows() : 1, destinations);
  work += (2 * budgets::price::kPrefixStep) + batch_.work();
}

const Row* Prefix::on_bank(ValueId value) {
  for (; on_bank_ < levels_.size() && levels_[on_bank_].first_value <= value; ++on_bank_) {
    const Level& level = levels_[on_bank_];
    absl::InlinedVector<Row*, 8> rows;
    for (size_t i = level.first_value; i < level.layer->kinds().size(); ++i)
      rows.push_back(&bank_rows_[i * bank_.rows()]);
    evaluate(level.move, true, rows);
  }
  return &bank_rows_[value * bank_.rows()];
}

const Row* Prefix::on_bank(const Move& move) {
  const Operation& operation = move.operation();
  for (size_t i = 0; i < operation.inputs.size(); ++i) on_bank(move.inputs[i]);
  spare_.resize(operation.outputs.size() * bank_.rows());
  absl::InlinedVector<Row*, 8> rows;
  for (size_t i = 0; i < operation.outputs.size(); ++i) rows.push_back(&spare_[i * bank_.rows()]);
  evaluate(move, true, rows);
  return spare_.data();
}

Term Prefix::term_of(const Move& move) {
  while (terms_.size() < problem_.inputs.size())
    terms_.push_back(term_of_value(problem_, bank_, terms_.size(), problem_.inputs[terms_.size()].width));
  for (const Level& level : levels_) {
    if (level.layer->kinds().size() > terms_.size())
      std::ranges::copy(terms_of(level.move, terms_), std::back_inserter(terms_));
  }
  return terms_of(move, terms_)[0];
}

bool Prefix::is_at_hand(const Reach& reach) {
  const Layer::Forward& move = reach.move();
  if (move.operation().outputs.size() != 1) return false;
  return std::ranges::any_of(top().layer->values_of(reach.kind()), [&](ValueId value) {
    const Row& row = top().layer->row_of(value);
    return row.lane[0] == reach.values().lane[0] && row == reach.values() && agree(on_bank(move), on_bank(value));
  });
}

bool Prefix::is_made_earlier(const Reach& reach, bool needs_proof) {
  const Layer::Forward& move = reach.move();
  if (move.operation().outputs.size() != 1) return false;
  const Kind kind = reach.kind();
  // The index visits the newest first, so this ends on the oldest move, which is never pruned in favour of this one.
  Reach oldest = reach;
  find(reach.layer->hashes(work)[reach.row], [&](const Reach& other) {
    if (other.move().operation().outputs.size() == 1 && other.kind() == kind) oldest = other;
  });
  work += budgets::price::kPrefixStep / 4;
  if (&oldest.move() == &move || oldest.move().operation().most_cost > move.cost() || oldest.values() != reach.values())
    return false;
  if (needs_proof) {
    work += budgets::price::kMoveTerms;
    return term_of(move) == term_of(oldest.move());
  }
  Row* const kept = &bank_rows_[(kMaxValues - 1) * bank_.rows()];
  std::copy_n(on_bank(oldest.move()), bank_.rows(), kept);
  return agree(on_bank(move), kept);
}

bool Prefix::top_is_redundant() {
  Layer& layer = *top().layer;
  for (size_t value = top().first_value; value < value_count(); ++value) {
    const auto id = static_cast<ValueId>(value);
    const auto is_same = [&](ValueId other) {
      return other < top().first_value && layer.row_of(other) == layer.row_of(id) && agree(on_bank(other), on_bank(id));
    };
    if (std::ranges::none_of(layer.values_of(layer.kinds()[value]), is_same)) return false;
  }
  return true;
}

size_t Prefix::idle_steps(uint64_t also_used) const {
  return static_cast<size_t>(std::count_if(levels_.begin() + 1, levels_.end(), [&](const Level& level) {
    const size_t end = level.layer->kinds().size();
    const size_t first = level.move.operation().role == Operation::Role::SetFlags ? end - 1 : level.first_value;
    return ((top().used | also_used) & term::ones(static_cast<unsigned>(end))) >> first == 0;
  }));
}

Candidate Prefix::candidate() const {
  Candidate result{.steps = {}, .results = results_};
  for (const Level& level : std::span(levels_).subspan(1)) result.steps.push_back(level.move.as_step());
  return result;
}

}  // namespace whittle::search::inline WHITTLE_LANES
