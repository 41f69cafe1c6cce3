#include "search/stochastic/rewriter.hpp"

#include <bitset>

#include "support/budgets.hpp"
#include "support/text.hpp"

namespace whittle::search::inline WHITTLE_LANES::stochastic {
namespace {

using lanes::kLanes;
using lanes::Source;

constexpr size_t kMostFinds = 200;
constexpr size_t kChunk = 64;
/// One need, or one immediate, that fits everything must not crowd out the others.
constexpr size_t kMostMatches = 12;
constexpr size_t kMostTellingScans = 24;
constexpr size_t kMostVagueScans = 4;

/// The lanes in which two rows differ under a mask.
unsigned differences(const Row& a, const Row& b, const Row& mask) {
  unsigned set = 0;
  for (size_t lane = 0; lane < kLanes; ++lane)
    set |= ((a.lane[lane] ^ b.lane[lane]) & mask.lane[lane]) != 0 ? 1U << lane : 0;
  return set;
}

/// Whether a mask is selective enough for a match to mean something: at least four lanes have more than one bit set.
bool is_telling(const Row& mask) {
  constexpr Lane kLeast = 4;
  Lane count = 0;
  for (const Lane lane : mask.lane) count += (lane & (lane - 1)) != 0 ? 1 : 0;
  return count >= kLeast;
}

/// Calls `visit` on up to `count` items, drawn without repeats.
template <typename Visit>
void visit_some(std::vector<size_t>& items, size_t count, term::Random& random, Visit visit) {
  for (size_t i = 0; i < std::min(count, items.size()); ++i) {
    std::swap(items[i], items[i + random.below(items.size() - i)]);
    visit(items[i]);
  }
}

}  // namespace

ValueId Rewrite::apply(Draft& draft) const {
  if (last.variant == nullptr) return static_cast<ValueId>(output);
  Step step = last;
  if (first.variant != nullptr) {
    const auto made = static_cast<ValueId>(draft.add(first) + first_output);
    Step::each_read(step, [&](ValueId& read) { read = read == kPending ? made : read; });
  }
  return static_cast<ValueId>(draft.add(step) + output);
}

std::vector<Rewrite>& Rewriter::find(const Draft& draft, Window& window, const Goal& goal) {
  draft_ = &draft;
  window_ = &window;
  goal_ = goal;
  spare_ = goal.most_cost - std::min(goal.most_cost, draft.cost(goal.kept));
  found_.clear();
  variants_.clear();
  find_values();
  if (!draft.has_room(2)) return found_;
  reach_.reset(draft, window);
  sample_steps();
  if (goal.kind == kTruth || goal.may_guard) sample_tests();
  for (const Variant* variant : variants_) reach_.add_forward(*variant);
  find_single_steps();
  if (goal.may_guard) {
    find_guarded_steps();
  } else if (spare_ >= (goal.kind == kTruth ? 1 : 2) * context_.repertoire.unit) {
    find_pairs();
  }
  return found_;
}

void Rewriter::add_variant(const Variant* variant) {
  if (variant == nullptr || contains(variants_, variant)) return;
  if (variant->operation->least_cost <= spare_ || variant->operation->is_test()) variants_.push_back(variant);
}

void Rewriter::sample_steps() {
  for (const Variant* variant : window_->variants) {
    add_variant(variant);
    if (!variant->parameters.empty()) add_variant(window_->draw_variant(*variant->operation));
  }
  for (size_t draws = size_t{8} << random_.below(3); draws > 0; --draws) {
    const Operation& operation = context_.repertoire.draw(random_);
    for (size_t i = 0; i <= operation.immediates.size(); ++i) add_variant(window_->draw_variant(operation));
  }
  runner_.work += 25 * variants_.size();
}

void Rewriter::sample_tests() {
  constexpr size_t kBranches = 6;
  const Repertoire& repertoire = context_.repertoire;
  for (const Operation* predicate : repertoire.predicates) add_variant(window_->draw_variant(*predicate));
  for (size_t i = 0; i < kBranches && !repertoire.branches.empty(); ++i)
    add_variant(window_->draw_variant(*random_.pick(repertoire.branches)));
  if (repertoire.copies.empty()) return;
  const Operation& copy = *random_.pick(repertoire.copies);
  add_variant(context_.variants.get(copy, Variants::Immediates(copy.immediates.size()), runner_.work));
}

bool Rewriter::offer(Rewrite rewrite) {
  runner_.work += budgets::price::kRewriteOffer;
  StepSet used = goal_.kept;
  const auto use = [&](ValueId value) { used |= value == kPending ? 0 : draft_->values[value].cone; };
  if (rewrite.last.variant == nullptr) use(static_cast<ValueId>(rewrite.output));
  for (const Step* step : {&rewrite.first, &rewrite.last}) {
    if (step->variant == nullptr) continue;
    Step::each_read(*step, use);
    if (goal_.kind != kTruth || !step->operation().is_test()) rewrite.cost += step->operation().least_cost;
  }
  rewrite.cost += draft_->cost(used);
  if (rewrite.cost > goal_.most_cost || found_.size() == kMostFinds) return false;
  found_.push_back(rewrite);
  return true;
}

bool Rewriter::is_needless(const Row& row, Kind kind) const {
  runner_.work += 4 * window_->values.size();
  const auto repeats = [&](ValueId value) { return draft_->values[value].kind == kind && runner_.row(value) == row; };
  return (kind == goal_.kind && row.matches(goal_.value, goal_.mask)) || std::ranges::any_of(window_->values, repeats);
}

bool Rewriter::offer_pair(size_t made, const Step& last, size_t output) {
  return !is_needless(reach_.values[made], reach_.made.kind(made)) && offer({.first = reach_.made.step(made),
                                                                             .first_output = reach_.made.output(made),
                                                                             .last = last,
                                                                             .output = output});
}

template <typename Found>
void Rewriter::each_match(const Row& value, const Row& mask, Kind kind, Found found) {
  const size_t size = reach_.made.size();
  if (size == 0) return;
  const size_t start = random_.below(size);
  runner_.work += 30 + size;
  for (const auto& [first, end] : {std::pair(start, size), std::pair(size_t{0}, start)}) {
    for (size_t row = first; row < end; ++row) {
      row = lanes::find_match(lanes::each(reach_.values.data()), row, end, value, mask);
      runner_.work += 5;
      if (row < end && reach_.made.kind(row) == kind && found(row)) return;
    }
  }
}

template <typename Found>
void Rewriter::solve(const Operation& operation, Source inputs, Source values, Source masks, size_t count,
                     Found found) {
  if (count == 0) return;
  const ImmediateSolver& solver = *operation.solver();
  const std::array sources{inputs, values, masks};
  const std::span<const Source> inverse =
      runner_.run(solver.program, std::span(sources).last(2 + operation.inputs.size()), count);
  const auto next = [&](size_t from) { return lanes::find_uniform(inverse[0], inverse[1], inverse[2], from, count); };
  runner_.work += count;
  size_t left = kMostMatches;
  for (size_t i = next(0); i < count && left > 0; i = next(i + 1)) {
    Lane set = 0;
    Lane clear = 0;
    for (size_t lane = 0; lane < kLanes; ++lane) {
      set |= inverse[1][i].lane[lane];
      clear |= ~inverse[1][i].lane[lane] & inverse[2][i].lane[lane];
    }
    runner_.work += 15;
    if ((set & clear) != 0 || (set | clear) == 0) continue;
    --left;
    // The bits that are left open may be all clear or all set.
    const Lane fill = random_.one_in(2) ? ~(set | clear) : 0;
    const Bits immediate = term::evaluate(
        solver.immediate, [&](const Term& part) { return fill | set | (part == solver.demand[0] ? 0 : clear); });
    const Variant* variant = context_.variants.get(operation, {immediate}, runner_.work);
    runner_.work += 60;
    if (variant != nullptr && (variant->parameters[0] & (set | clear)) == set) found(i, *variant);
  }
}

template <typename Found>
void Rewriter::solve_over_window(const Operation& operation, const Row& value, const Row& mask, Found found) {
  if (operation.outputs[0].kind != goal_.kind || operation.least_cost > spare_) return;
  const Grid& grid = reach_.grid(operation, 0);
  solve(operation, grid.sources.empty() ? Source() : grid.sources[0], lanes::same(value), lanes::same(mask),
        grid.choices.size(),
        [&](size_t i, const Variant& variant) { found(Step{.variant = &variant, .inputs = grid.choices[i]}); });
}

void Rewriter::find_values() {
  for (size_t index = 0; index < draft_->values.size(); ++index) {
    const auto value = static_cast<ValueId>(index);
    if (draft_->values[value].kind == goal_.kind && window_->is_available(value) &&
        runner_.row(value).matches(goal_.value, goal_.mask))
      offer({.output = value});
  }
  runner_.work += 4 * draft_->values.size();
}

void Rewriter::find_single_steps() {
  size_t left = 2 * kMostMatches;
  each_match(goal_.value, goal_.mask, goal_.kind, [&](size_t row) {
    offer({.last = reach_.made.step(row), .output = reach_.made.output(row)});
    return --left == 0;
  });
  for (size_t i = 0; i < 2 && !context_.repertoire.solved.empty(); ++i) {
    solve_over_window(*random_.pick(context_.repertoire.solved), goal_.value, goal_.mask,
                      [&](const Step& step) { offer({.last = step}); });
  }
}

void Rewriter::find_pairs() {
  for (const Variant* variant : variants_) reach_.add_backward(*variant, goal_.kind, goal_.value, goal_.mask);
  exact_.clear();
  telling_.clear();
  vague_.clear();
  const Row every_bit = Row::filled(term::ones(context_.repertoire.word));
  const size_t count = reach_.needs.size();
  const auto next = [&](size_t from) {
    return lanes::find_match(lanes::each(reach_.impossible.data()), from, count, Row{}, every_bit);
  };
  for (size_t need = next(0); need < count; need = next(need + 1)) {
    const Row& mask = reach_.masks[need];
    std::vector<size_t>& partial = is_telling(mask) ? telling_ : vague_;
    (mask == every_bit ? exact_ : partial).push_back(need);
    runner_.work += 20;
  }
  join_exact_needs();
  visit_some(telling_, kMostTellingScans, random_, [&](size_t need) { scan(need); });
  visit_some(vague_, telling_.empty() ? kMostTellingScans : kMostVagueScans, random_, [&](size_t need) { scan(need); });
  if (context_.repertoire.solved.empty()) return;
  // An operation that is nearby is the likeliest to be wanted again with another immediate.
  const Operation* near = window_->variants.empty() ? nullptr : random_.pick(window_->variants)->operation;
  const bool takes_near = contains(context_.repertoire.solved, near) && !random_.one_in(3);
  const Operation& operation = takes_near ? *near : *random_.pick(context_.repertoire.solved);
  random_.one_in(2) ? solve_last_step(operation) : solve_first_step(operation);
}

void Rewriter::join_exact_needs() {
  constexpr unsigned kFilterBits = 13;
  if (exact_.empty()) return;
  const size_t size = reach_.made.size();
  hashes_.resize(size + exact_.size());
  lanes::hash_rows(std::span(reach_.values).first(size), hashes_.data());
  std::bitset<size_t{1} << kFilterBits> filter;
  const auto slot = [&](size_t index) { return hashes_[index] >> (lanes::kHashBits - kFilterBits); };
  for (size_t i = 0; i < exact_.size(); ++i) {
    lanes::hash_rows({&reach_.needed[exact_[i]], 1}, &hashes_[size + i]);
    if (!is_needless(reach_.needed[exact_[i]], reach_.needs.kind(exact_[i]))) filter[slot(size + i)] = true;
  }
  runner_.work += (4 * size) + (10 * exact_.size());
  for (size_t row = 0; row < size; ++row) {
    if (!filter[slot(row)]) continue;
    runner_.work += exact_.size();
    for (size_t i = 0; i < exact_.size(); ++i) {
      const size_t need = exact_[i];
      if (hashes_[size + i] == hashes_[row] && reach_.needs.kind(need) == reach_.made.kind(row))
        offer_pair(row, reach_.needs.step(need), reach_.needs.output(need));
    }
  }
}

/// A need is necessary but not sufficient, so the last step is run on a chunk of rows from the first that meets it.
void Rewriter::scan(size_t need) {
  const Step last = reach_.needs.step(need);
  const Operation& operation = last.operation();
  const size_t output = reach_.needs.output(need);
  const Kind kind = reach_.needs.kind(need);
  size_t left = kMostMatches;
  size_t scanned_from = 0;
  size_t scanned = 0;
  const size_t size = reach_.made.size();
  const size_t start = size == 0 ? 0 : random_.below(size);
  for (const auto& [first, end] : {std::pair(start, size), std::pair(size_t{0}, start)}) {
    for (scanned_from = first; left > 0; scanned_from += scanned) {
      const size_t from = scanned_from;
      scanned_from =
          lanes::find_match(lanes::each(reach_.values.data()), from, end, reach_.needed[need], reach_.masks[need]);
      runner_.work += 10 + scanned_from - from;
      if (scanned_from == end) break;
      scanned = std::min(kChunk, end - scanned_from);
      absl::InlinedVector<Source, kMaxInputs> sources;
      for (const ValueId input : std::span(last.inputs).first(operation.inputs.size()))
        sources.push_back(input == kPending ? lanes::each(&reach_.values[scanned_from])
                                            : lanes::same(runner_.row(input)));
      const Source results = runner_.run(operation.forward, *last.variant, sources, {}, scanned)[output];
      const auto next = [&](size_t i) { return lanes::find_match(results, i, scanned, goal_.value, goal_.mask); };
      runner_.work += scanned;
      for (size_t i = next(0); i < scanned && left > 0; i = next(i + 1), --left) {
        if (reach_.made.kind(scanned_from + i) == kind) offer_pair(scanned_from + i, last, output);
      }
    }
  }
}

void Rewriter::solve_last_step(const Operation& operation) {
  if (operation.inputs.empty() || operation.outputs[0].kind != goal_.kind) return;
  for (size_t start = 0; start < reach_.made.size(); start += kChunk) {
    solve(operation, lanes::each(&reach_.values[start]), lanes::same(goal_.value), lanes::same(goal_.mask),
          std::min(kChunk, reach_.made.size() - start), [&](size_t i, const Variant& variant) {
            if (reach_.made.kind(start + i) == operation.inputs[0].kind)
              offer_pair(start + i, {.variant = &variant, .inputs = {kPending}}, 0);
          });
  }
}

void Rewriter::solve_first_step(const Operation& operation) {
  // Compact the needs that are worth solving for to the front of `needed` and `masks`, so that one sweep covers them.
  std::vector<size_t>& needs = exact_;
  needs.insert(needs.end(), telling_.begin(), telling_.end());
  std::erase_if(needs, [&](size_t need) {
    return reach_.needs.kind(need) != operation.outputs[0].kind ||
           is_needless(reach_.needed[need], reach_.needs.kind(need));
  });
  std::ranges::sort(needs);
  for (size_t i = 0; i < needs.size(); ++i) {
    reach_.needed[i] = reach_.needed[needs[i]];
    reach_.masks[i] = reach_.masks[needs[i]];
  }
  runner_.work += 20 * needs.size();
  const Grid& grid = reach_.grid(operation, 0);
  for (const auto& inputs : grid.choices) {
    solve(operation, lanes::same(runner_.row(inputs[0])), lanes::each(reach_.needed.data()),
          lanes::each(reach_.masks.data()), needs.size(), [&](size_t i, const Variant& variant) {
            offer({.first = {.variant = &variant, .inputs = inputs},
                   .last = reach_.needs.step(needs[i]),
                   .output = reach_.needs.output(needs[i])});
          });
  }
}

/// Repairs a value that is right on only some examples, with a step under a test that holds on all the others.
void Rewriter::find_guarded_steps() {
  constexpr size_t kMostTests = 6;
  constexpr Row kZero{};
  const Row every_bit = Row::filled(~Word{0});
  const unsigned observed = differences(goal_.mask, kZero, every_bit);
  std::vector<std::pair<size_t, unsigned>> tests;
  for (size_t row = 0; row < reach_.made.size(); ++row) {
    if (reach_.made.kind(row) != kTruth) continue;
    const unsigned holds = differences(reach_.values[row], kZero, every_bit) & observed;
    if (holds != observed) tests.emplace_back(row, holds);
  }
  runner_.work += (2 * reach_.made.size()) + (20 * tests.size());
  for (const ValueId otherwise : window_->values) {
    if (draft_->values[otherwise].kind != goal_.kind) continue;
    const unsigned wrong = differences(runner_.row(otherwise), goal_.value, goal_.mask);
    runner_.work += 20 + tests.size();
    if (wrong == 0 || wrong == observed) continue;
    std::vector<size_t> fitting;
    for (const auto& [row, holds] : tests) {
      if ((wrong & ~holds) == 0) fitting.push_back(row);
    }
    visit_some(fitting, kMostTests, random_, [&](size_t test) { find_guarded_steps(test, otherwise); });
  }
}

void Rewriter::find_guarded_steps(size_t test, ValueId otherwise) {
  Row mask = goal_.mask;
  for (size_t lane = 0; lane < kLanes; ++lane) mask.lane[lane] &= reach_.values[test].lane[lane] == 0 ? 0 : ~Lane{0};
  const auto offer_step = [&](Step step) {
    step.test = kPending;
    step.otherwise = otherwise;
    if (step.operation().outputs.size() == 1 && !step.operation().access)
      offer({.first = reach_.made.step(test), .last = step});
  };
  size_t left = kMostMatches / 2;
  each_match(goal_.value, mask, goal_.kind, [&](size_t row) {
    offer_step(reach_.made.step(row));
    return --left == 0;
  });
  if (!context_.repertoire.solved.empty())
    solve_over_window(*random_.pick(context_.repertoire.solved), goal_.value, mask, offer_step);
}

}  // namespace whittle::search::inline WHITTLE_LANES::stochastic
