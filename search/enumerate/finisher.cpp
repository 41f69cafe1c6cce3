#include "search/enumerate/finisher.hpp"

#include <absl/container/inlined_vector.h>

#include <ranges>

#include "support/text.hpp"

namespace whittle::search::inline WHITTLE_LANES {
namespace {

constexpr size_t kFalsePositivesStudied = 32;
constexpr size_t kChunk = 64;

}  // namespace

Finisher::Finisher(const Problem& problem, const Space& space, const Bank& bank, Prefix& prefix)
    : problem_(problem),
      space_(space),
      bank_(bank),
      prefix_(prefix),
      needs_(problem.outputs.size()),
      sieve_(bank, prefix) {}

void Finisher::reset(unsigned cost_limit, Findings& findings) {
  cost_limit_ = cost_limit;
  findings_ = &findings;
  alike_.assign(needs_.size(), 0);
  for (size_t target = 0; target < needs_.size(); ++target) {
    for (size_t other = 0; other < target; ++other) {
      const Row common = Row::filled(problem_.outputs[target].demanded & problem_.outputs[other].demanded);
      const auto fit = [&](const Row& a, const Row& b) { return a.matches(b, common); };
      if (problem_.outputs[other].kind == problem_.outputs[target].kind &&
          std::equal(bank_.output(other), bank_.output(other) + bank_.rows(), bank_.output(target), fit))
        alike_[target] |= 1U << other;
    }
  }
  for (Needs& needs : needs_) needs.keep(0);
}

void Finisher::forget_above(size_t depth) {
  for (Needs& needs : needs_) needs.keep(depth + 1);
}

const Needs& Finisher::needs_of(const Target& target) {
  needs_[target.number].gather(prefix_, target, cost_limit_);
  return needs_[target.number];
}

size_t Finisher::values_missing() const {
  const unsigned missing = prefix_.top().missing;
  size_t count = 0;
  for (size_t target = 0; target < alike_.size(); ++target) {
    if ((missing >> target & 1) != 0 && (missing & alike_[target]) == 0) ++count;
  }
  return count;
}

void Finisher::finish_in_two() {
  const unsigned missing = prefix_.top().missing;
  const size_t count = values_missing();
  if (count == 0 || count > 2 * space_.most_targets || !is_affordable(space_.floor_of(2, 0))) return;
  if (count <= space_.most_targets) {
    // Unless the top step gave a target, one of the last two must read it.
    const bool only_new = prefix_.depth() > 0 && prefix_.levels()[prefix_.depth() - 1].missing == missing;
    join(prefix_.key_target(), only_new);
  }
  if (!std::has_single_bit(missing)) take_targets_in_turn();
}

Layer& Finisher::steps_reading(uint64_t values) {
  if (values == 0) {
    prefix_.explore();
    return *prefix_.top().layer;
  }
  Layer& part = prefix_.top().layer->beside({.must_read = values});
  prefix_.work += part.run();
  return part;
}

/// Looks up the values of `top` among all exact needs, and the needs from `first_new` on among all values.
void Finisher::join_exact(const Needs& needs, size_t first_new, Layer& top) {
  const auto match = [&](const Reach& reach, size_t need) {
    if (reach.values() == needs.exact.values[need] && reach.kind() == needs.exact.kind(need))
      try_pair(reach, *needs.exact.steps[need]);
  };
  const std::span<const Hash> hashes = top.hashes(prefix_.work);
  for (size_t row = needs.table.next_known(hashes, 0); row < hashes.size();
       row = needs.table.next_known(hashes, row + 1))
    needs.table.find(hashes[row],
                     [&](size_t need) { match({.layer = &top, .row = static_cast<uint32_t>(row)}, need); });
  for (size_t i = first_new; i < needs.exact.size(); ++i)
    prefix_.find(needs.table.hash(i), [&](const Reach& reach) { match(reach, i); });
  prefix_.work += top.rows.size();
}

/// Scans a layer of second-last steps for each need from `first` on. `flags` is the bit of the prefix's flags if
/// nothing has read them yet. If a need's last step does not read them, the second-last must: so only `reading_flags`,
/// the layer of such steps, is scanned, or nothing if that is null.
void Finisher::scan_all(const Needs::List& needs, size_t first, Layer& layer, uint64_t flags, Layer* reading_flags,
                        const Target& target) {
  for (size_t i = first; i < needs.size(); ++i) {
    Layer* const steps = flags != 0 && (needs.steps[i]->reads() & flags) == 0 ? reading_flags : &layer;
    if (steps != nullptr) scan(needs, i, *steps, target);
  }
}

void Finisher::join(const Target& target, bool only_new) {
  const Needs& needs = needs_of(target);
  const auto first_of = [&](const Needs::List& list) { return only_new ? list.starts.back() : 0; };
  shortcuts_.clear();
  const uint64_t must_read = prefix_.top().unread & term::ones(static_cast<unsigned>(prefix_.top().first_value));
  Layer& top = steps_reading(must_read);
  // If the newest step sets flags that are no target, one of the last two steps must read those.
  const bool sets_flags = prefix_.depth() > 0 && prefix_.top().move.operation().role == Operation::Role::SetFlags;
  const uint64_t flags = sets_flags ? (uint64_t{1} << (prefix_.value_count() - 1)) & ~prefix_.top().used : 0;
  Layer& reading_flags = (flags & ~must_read) == 0 ? top : steps_reading(must_read | flags);
  join_exact(needs, first_of(needs.exact), top);

  // Trying a step may reallocate the levels, but their layers stay in place.
  for (size_t depth = 0; depth <= prefix_.depth(); ++depth) {
    const bool is_top = depth == prefix_.depth();
    Layer& layer = is_top ? top : *prefix_.levels()[depth].layer;
    for (const Needs::List* list : {&needs.telling, &needs.vague})
      scan_all(*list, is_top ? 0 : first_of(*list), layer, flags, is_top ? &reading_flags : nullptr, target);
    if (is_top || !only_new) solve_last(is_top ? reading_flags : layer, target);
  }
  solve_first(needs.exact, only_new);
  solve_first(needs.telling, only_new);
}

template <typename Found>
void Finisher::each_match(Layer& layer, const Row& value, const Row& mask, Kind kind, Found found) {
  const size_t count = layer.rows.size();
  const auto next = [&](size_t from) {
    return lanes::find_match(lanes::each(layer.rows.data()), from, count, value, mask);
  };
  for (size_t row = next(0); row < count; row = next(row + 1)) {
    if (const Reach reach{.layer = &layer, .row = static_cast<uint32_t>(row)}; reach.kind() == kind) found(reach);
  }
  prefix_.work += count;
}

void Finisher::scan(const Needs::List& needs, size_t need, Layer& layer, const Target& target) {
  const Layer::Backward::Entry& last = *needs.steps[need];
  if (!is_affordable(last.cost() + space_.least_cost) || findings_->must_stop(prefix_.work)) return;
  const decltype(columns_key_) key(&layer, layer.runs(), last.pattern, needs.pairs[need]);
  if (std::exchange(columns_key_, key) != key)
    columns_ = &layer.columns(last.pattern->kinds, needs.pairs[need], prefix_.work);
  Columns& columns = *columns_;
  // One more probe costs about as much as this many rows on the screen.
  const size_t few = (2 * lanes::kLanes) + columns.height();
  if (!sieve_.sift(columns, last, needs.values[need], needs.masks[need], *prefix_.top().layer, target, few)) return;
  items_.clear();
  for (size_t row = 0; row < columns.height(); ++row) {
    for (unsigned alive = sieve_.alive()[row]; alive != 0; alive &= alive - 1) {
      items_.push_back((row * lanes::kLanes) + static_cast<size_t>(std::countr_zero(alive)));
      if (items_.size() == kChunk) try_items(columns, layer, last, target);
    }
  }
  if (!items_.empty()) try_items(columns, layer, last, target);
}

void Finisher::try_items(const Columns& columns, Layer& layer, const Layer::Backward::Entry& last,
                         const Target& target) {
  const size_t count = items_.size();
  const size_t unknowns = last.pattern->kinds.size();
  copies_.resize(kMaxInputs * kChunk);
  for (size_t which = 0; which < unknowns; ++which) {
    for (size_t i = 0; i < count; ++i) copies_[(which * kChunk) + i] = layer.rows[columns.row(items_[i], which)];
  }
  Sieve::Sources inputs;
  for (const ValueId input : last.operands()) {
    inputs.push_back(is_unknown(input) ? lanes::each(&copies_[(kUnknown - input) * kChunk])
                                       : lanes::same(prefix_.top().layer->row_of(input)));
  }
  const lanes::Source results = sieve_.run(last, std::move(inputs), count);
  prefix_.work += 3 * count * unknowns;
  const auto next = [&](size_t from) { return lanes::find_match(results, from, count, target.value, target.mask); };
  for (size_t i = next(0); i < count; i = next(i + 1)) {
    absl::InlinedVector<size_t, kMaxInputs> outputs;
    for (size_t which = 0; which < unknowns; ++which)
      outputs.push_back(layer.makers[columns.row(items_[i], which)].second);
    const Reach first{.layer = &layer, .row = columns.row(items_[i], 0)};
    try_pair(first.move(), &first, outputs, last);
  }
  items_.clear();
}

template <typename Found>
void Finisher::solve(const Operation& operation, std::span<const lanes::Source> sources, size_t count, bool is_exact,
                     Found found) {
  const ImmediateSolver& solver = *operation.solver();
  const std::span<const lanes::Source> inverse = batch_.run(is_exact ? solver.exact : solver.program, sources, count);
  const auto next = [&](size_t from) { return lanes::find_uniform(inverse[0], inverse[1], inverse[2], from, count); };
  prefix_.work += budgets::price::kKernelCall + batch_.work() + count;
  for (size_t i = next(0); i < count && !findings_->is_truncated; i = next(i + 1)) {
    Lane set = 0;
    Lane clear = 0;
    for (size_t lane = 0; lane < lanes::kLanes; ++lane) {
      set |= inverse[1][i].lane[lane];
      clear |= ~inverse[1][i].lane[lane] & inverse[2][i].lane[lane];
    }
    prefix_.work += budgets::price::kKernelCall;
    if ((set & clear) != 0 || (set | clear) == 0) continue;
    const Bits immediate = term::evaluate(
        solver.immediate, [&](const Term& part) { return part == solver.demand[0] ? set : set | clear; });
    const std::optional<Variant> variant = variant_of(operation, {&immediate, 1});
    prefix_.work += 20 * budgets::price::kKernelCall;
    if (variant && (variant->parameters[0] & (set | clear)) == set) found(*variant, i);
  }
}

template <typename Found>
void Finisher::solve_for(const Target& target, Found found) {
  Layer& layer = *prefix_.top().layer;
  for (const Operation* operation : space_.solved) {
    if (operation->outputs[0].kind != target.kind || !is_affordable(operation->least_cost)) continue;
    absl::InlinedVector<lanes::Source, 3> sources{lanes::same(target.value), lanes::same(target.mask)};
    std::span<const ValueId> inputs(&kUnknown, 1);
    if (!operation->inputs.empty()) {
      inputs = layer.values_of(operation->inputs[0].kind);
      if (inputs.empty()) continue;
      sources.insert(sources.begin(), lanes::each(&layer.row_of(inputs[0])));
    }
    solve(*operation, sources, inputs.size(), target.is_all_demanded,
          [&](const Variant& variant, size_t i) { found(Move{.variant = &variant, .inputs = {inputs[i]}}); });
  }
}

void Finisher::solve_with(const Operation& operation, ValueId input, const Needs::List& needs, size_t first) {
  const bool is_exact = needs.masks.empty();
  for (size_t start = first; start < needs.size(); start += kChunk) {
    absl::InlinedVector<lanes::Source, 3> sources{lanes::each(&needs.values[start]),
                                                  lanes::each(&(is_exact ? needs.values : needs.masks)[start])};
    if (input != kUnknown) sources.insert(sources.begin(), lanes::same(prefix_.top().layer->row_of(input)));
    solve(operation, sources, std::min(kChunk, needs.size() - start), is_exact, [&](const Variant& variant, size_t i) {
      if (needs.kind(start + i) == operation.outputs[0].kind)
        try_pair({.variant = &variant, .inputs = {input}}, nullptr, std::array{size_t{0}}, *needs.steps[start + i]);
    });
  }
}

/// Tries the second-last steps whose solved immediates meet a need.
void Finisher::solve_first(const Needs::List& needs, bool only_new) {
  Layer& layer = *prefix_.top().layer;
  const size_t first_new = only_new ? needs.starts.back() : 0;
  for (const Operation* operation : space_.solved) {
    if (!is_affordable(operation->least_cost + space_.least_last_cost)) continue;
    if (operation->inputs.empty()) {
      solve_with(*operation, kUnknown, needs, first_new);
    } else {
      for (const ValueId input : layer.values_of(operation->inputs[0].kind))
        solve_with(*operation, input, needs, input >= prefix_.top().first_value ? 0 : first_new);
    }
  }
}

void Finisher::solve_last(Layer& layer, const Target& target) {
  for (const Operation* operation : space_.solved) {
    if (operation->inputs.empty() || operation->outputs[0].kind != target.kind) continue;
    const Columns& columns = layer.columns({operation->inputs[0].kind}, target.pairs, prefix_.work);
    copies_.resize(kMaxInputs * kChunk);
    for (size_t start = 0; start < columns.size(); start += kChunk) {
      const size_t count = std::min(kChunk, columns.size() - start);
      for (size_t i = 0; i < count; ++i) copies_[i] = layer.rows[columns.row(start + i, 0)];
      prefix_.work += count;
      const std::array sources{lanes::each(copies_.data()), lanes::same(target.value), lanes::same(target.mask)};
      solve(*operation, sources, count, target.is_all_demanded, [&](const Variant& variant, size_t i) {
        try_pair({.layer = &layer, .row = columns.row(start + i, 0)}, {.variant = &variant, .inputs = {kUnknown}});
      });
    }
  }
}

void Finisher::finish_in_one() {
  if (prefix_.top().missing == 0) return;
  const Target& target = prefix_.key_target();
  const Kind kind = target.kind;
  prefix_.explore();
  for (size_t depth = 0; depth <= prefix_.depth(); ++depth) {
    each_match(*prefix_.levels()[depth].layer, target.value, target.mask, kind,
               [&](const Reach& reach) { try_last(reach.move()); });
  }
  solve_for(target, [&](const Move& last) { try_last(last); });
}

/// With several targets left, the second-last step may give one of them.
void Finisher::take_targets_in_turn() {
  prefix_.explore();
  const unsigned missing = prefix_.top().missing;
  const auto try_first = [&](const Move& first, const Reach* made) {
    if (!is_affordable(first.cost() + space_.least_last_cost) || findings_->must_stop(prefix_.work)) return;
    prefix_.push(first, made);
    if (prefix_.top().missing != missing) finish_in_one();
    prefix_.pop();
  };
  for (size_t number = 0; number < problem_.outputs.size(); ++number) {
    if ((missing >> number & 1) == 0) continue;
    const Target& target = prefix_.target(number);
    const Kind kind = target.kind;
    for (size_t depth = 0; depth <= prefix_.depth(); ++depth) {
      each_match(*prefix_.levels()[depth].layer, target.value, target.mask, kind,
                 [&](const Reach& reach) { try_first(reach.move(), &reach); });
    }
    // `finish_in_one` overwrites the solver's rows, so collect the moves first.
    std::vector<std::pair<Variant, Move>> solved;
    solve_for(target, [&](const Move& first) { solved.emplace_back(*first.variant, first); });
    for (const auto& [variant, first] : solved) try_first({.variant = &variant, .inputs = first.inputs}, nullptr);
  }
}

void Finisher::try_pair(const Move& first, const Reach* made, std::span<const size_t> outputs, Move last) {
  if (findings_->is_truncated || !is_affordable(first.cost() + last.cost())) return;
  // The same value comes from the step that sets no flags.
  const Operation& operation = first.operation();
  if (operation.role == Operation::Role::SetFlags && operation.outputs[outputs.back()].kind != kFlags) return;
  if (made != nullptr && outputs.size() == 1 && is_needless(*made, last)) return;
  for (size_t which = 0; which < outputs.size(); ++which)
    std::ranges::replace(last.inputs, kUnknown - which, static_cast<ValueId>(prefix_.value_count() + outputs[which]));
  prefix_.push(first, made);
  if (prefix_.top().missing != 0 && !prefix_.top_is_redundant()) try_last(last);
  prefix_.pop();
}

/// Whether `first` only recomputes a value of the prefix from which `last` already gives the target. Every move that
/// recomputes it would match, so the answer is cached and the bank is checked only once.
bool Finisher::is_needless(const Reach& first, const Move& last) {
  Layer& layer = *prefix_.top().layer;
  const std::vector<ValueId>& values = layer.values_of(first.kind());
  const auto same = std::ranges::find_if(values, [&](ValueId value) { return layer.row_of(value) == first.values(); });
  prefix_.work += budgets::price::kKernelCall / 2;
  if (same == values.end() || last.operation().outputs.size() > 1) return false;
  Move shortcut = last;
  std::ranges::replace(shortcut.inputs, kUnknown, *same);
  const auto is_known = [&](const auto& known) {
    return known.first.operation == last.variant->operation && known.first.parameters == last.variant->parameters &&
           known.second == shortcut.inputs;
  };
  if (std::ranges::any_of(shortcuts_, is_known)) return true;
  if (!prefix_.gives(prefix_.on_bank(shortcut), prefix_.key_target())) return false;
  shortcuts_.emplace_back(*last.variant, shortcut.inputs);
  return true;
}

void Finisher::try_last(const Move& last) {
  if (!is_affordable(last.cost())) return;
  const Target& target = prefix_.key_target();
  prefix_.push(last);
  Layer& layer = *prefix_.top().layer;
  const auto value = static_cast<ValueId>(prefix_.top().first_value);
  if (!collect() && (prefix_.top().missing >> target.number & 1) != 0 && target.is_met_by(layer.row_of(value))) {
    if (++findings_->false_positives <= kFalsePositivesStudied) {
      const Row* got = prefix_.on_bank(value);
      findings_->kills.resize(bank_.examples().size());
      for (size_t i = 0; i < findings_->kills.size(); ++i) {
        const auto word = [&](const Row* rows) { return rows[i / lanes::kLanes].lane[i % lanes::kLanes]; };
        if ((word(got) & target.mask.lane[0]) != word(bank_.output(target.number))) ++findings_->kills[i];
      }
    }
  }
  prefix_.pop();
}

bool Finisher::collect() {
  if (prefix_.top().missing != 0 || prefix_.idle_steps() > 0) return false;
  findings_->add(prefix_.candidate());
  return true;
}

}  // namespace whittle::search::inline WHITTLE_LANES
