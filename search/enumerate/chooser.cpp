#include "search/enumerate/chooser.hpp"

#include <ranges>

namespace whittle::search {
namespace {

/// Where a test seldom holds, many steps are right under it, and few of them are worth having.
constexpr size_t kMostSteps = 4;
constexpr Row kTrue = [] {
  Row row;
  row.lane.fill(1);
  return row;
}();

bool includes(unsigned set, unsigned part) { return (part & ~set) == 0; }

}  // namespace

void Chooser::reset(unsigned cost_limit, Findings& findings) {
  cost_limit_ = cost_limit;
  findings_ = &findings;
  known_ = 0;
}

void Chooser::finish(size_t guards) {
  const unsigned missing = prefix_.top().missing;
  if (!std::has_single_bit(missing)) return;
  const auto target = static_cast<size_t>(std::countr_zero(missing));
  // A guarded step keeps its other value in the one register that it writes, and the flags are several registers.
  if (problem_.outputs[target].kind == kFlags) return;
  if (std::exchange(target_, target) != target) known_ = 0;

  fallbacks_.clear();
  Layer& layer = *prefix_.top().layer;
  for (const ValueId value : layer.values_of(problem_.outputs[target].kind)) {
    LaneSet is_right = 0;
    lanes::compare_rows({&layer.row_of(value), 1}, prefix_.target(target).value, problem_.outputs[target].demanded,
                        &is_right);
    if (is_right != 0) fallbacks_.push_back({.value = value, .is_right = is_right});
  }
  prefix_.work += 10 * prefix_.value_count();
  if (fallbacks_.empty()) return;
  evaluate_steps();
  find_arms(guards);
  if (arms_.empty()) return;
  evaluate_tests();
  cover(Examples(bank_.rows(), lanes::kAllLanes), guards, prefix_.top().cost);
}

void Chooser::evaluate_steps() {
  prefix_.explore();
  layer_results_.resize(std::max(layer_results_.size(), prefix_.depth() + 1));
  for (; known_ <= prefix_.depth(); ++known_) {
    const std::vector<Row>& rows = prefix_.levels()[known_].layer->rows;
    LayerResults& results = layer_results_[known_];
    results.holds.clear();
    results.is_right.resize(rows.size());
    lanes::compare_rows(rows, prefix_.target(target_).value, problem_.outputs[target_].demanded,
                        results.is_right.data());
    prefix_.work += rows.size();
  }
}

void Chooser::evaluate_tests() {
  for (size_t depth = 0; depth <= prefix_.depth(); ++depth) {
    std::vector<LaneSet>& holds = layer_results_[depth].holds;
    if (!holds.empty()) continue;
    Layer& tests = prefix_.levels()[depth].layer->beside({.is_tests = true});
    prefix_.work += tests.run() + (2 * tests.rows.size());
    holds.resize(tests.rows.size());
    lanes::compare_rows(tests.rows, kTrue, 1, holds.data());
  }
}

/// Collects the steps that could run under a test. With one guard, the step must be right on every example on which
/// some one fallback is wrong, and few prefixes have such a step.
void Chooser::find_arms(size_t guards) {
  arms_.clear();
  unsigned all_wrong = lanes::kAllLanes;
  for (const Fallback& fallback : fallbacks_) all_wrong &= ~unsigned{fallback.is_right};
  unsigned covered = 0;
  for (size_t depth = 0; depth <= prefix_.depth(); ++depth) {
    const std::vector<LaneSet>& is_right = layer_results_[depth].is_right;
    prefix_.work += is_right.size();
    for (uint32_t row = 0; row < is_right.size(); ++row) {
      const auto completes = [&](const Fallback& fallback) {
        return (fallback.is_right | is_right[row]) == lanes::kAllLanes;
      };
      if (guards == 1 && (!includes(is_right[row], all_wrong) || std::ranges::none_of(fallbacks_, completes))) continue;
      const Reach reach{.layer = prefix_.levels()[depth].layer, .row = row};
      if (reach.move().operation().outputs.size() > 1 || reach.kind() != problem_.outputs[target_].kind) continue;
      arms_.push_back({.step = &reach.move(), .is_right = is_right[row]});
      covered |= is_right[row];
    }
  }
  if (!includes(covered, all_wrong)) arms_.clear();
}

void Chooser::cover(const Examples& open, size_t guards, unsigned cost) {
  if (guards == 0) {
    for (const auto& [value, is_right] : fallbacks_) {
      if (includes(is_right, open[0]) && is_right_on(prefix_.on_bank(value), open)) emit(value);
    }
    return;
  }
  for (size_t depth = 0; depth <= prefix_.depth(); ++depth) {
    const Layer& tests = prefix_.levels()[depth].layer->beside({.is_tests = true});
    const std::vector<LaneSet>& holds = layer_results_[depth].holds;
    prefix_.work += holds.size() * (2 + fallbacks_.size());
    for (size_t i = 0; i < holds.size() && !findings_->must_stop(prefix_.work); ++i) {
      const auto takes_rest = [&](const Fallback& fallback) { return includes(fallback.is_right | holds[i], open[0]); };
      // A test that holds on no open example of the screen is tried only if a fallback is right on them all.
      const bool is_idle = (holds[i] & open[0]) == 0;
      if (includes(holds[i], open[0]) || ((guards == 1 || is_idle) && std::ranges::none_of(fallbacks_, takes_rest)))
        continue;
      cover_with(tests.moves[i], holds[i], open, guards, cost + tests.moves[i].cost());
    }
  }
}

void Chooser::cover_with(const Move& test, LaneSet holds, const Examples& open, size_t guards, unsigned cost) {
  Examples runs;
  Examples rest;
  // Run the test on the whole bank only once some step is right on the screen.
  const auto splits_bank = [&] {
    runs.resize(open.size());
    lanes::compare_rows({prefix_.on_bank(test), open.size()}, kTrue, 1, runs.data());
    for (size_t row = 0; row < open.size(); ++row) rest.push_back(open[row] ^ (runs[row] &= open[row]));
    const auto takes_rest = [&](const Fallback& fallback) {
      return includes(fallback.is_right, rest[0]) && is_right_on(prefix_.on_bank(fallback.value), rest);
    };
    return rest != open && (guards > 1 || std::ranges::any_of(fallbacks_, takes_rest));
  };
  const unsigned wanted = holds & open[0];
  size_t found = 0;
  prefix_.work += arms_.size();
  for (const auto& [step, is_right] : arms_) {
    if (!includes(is_right, wanted) || cost + step->cost() + guards - 1 > cost_limit_ ||
        (test.operation().role == Operation::Role::Predicate && step->operation().form->conditions == 0))
      continue;
    if (runs.empty() && !splits_bank()) return;
    if (!is_right_on(prefix_.on_bank(*step), runs)) continue;
    chosen_.push_back({.test = &test, .step = step});
    cover(rest, guards - 1, cost + step->cost());
    chosen_.pop_back();
    if (++found == kMostSteps) return;
  }
}

bool Chooser::is_right_on(const Row* values, const Examples& examples) const {
  for (size_t row = 0; row < examples.size(); ++row) {
    LaneSet is_right = 0;
    lanes::compare_rows({values + row, 1}, bank_.output(target_)[row], problem_.outputs[target_].demanded, &is_right);
    prefix_.work += 4;
    if (!includes(is_right, examples[row])) return false;
  }
  return true;
}

void Chooser::emit(ValueId fallback) {
  uint64_t used = uint64_t{1} << fallback;
  for (const auto& [test, step] : chosen_) used |= test->reads() | step->reads();
  if (prefix_.idle_steps(used) > 0) return;
  Candidate candidate = prefix_.candidate();
  size_t& result = candidate.results[target_] = fallback;
  size_t next = prefix_.value_count();
  for (const auto& [test, step] : std::views::reverse(chosen_)) {
    candidate.steps.push_back(test->as_step());
    candidate.steps.emplace_back(step->as_step()).guard = {.test = next++, .otherwise = result};
    result = next++;
  }
  findings_->add(std::move(candidate));
}

}  // namespace whittle::search
