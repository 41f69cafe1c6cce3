#include "search/enumerate/chooser.hpp"

#include <ranges>

#include "search/enumerate/sieve.hpp"

namespace whittle::search::inline WHITTLE_LANES {
namespace {

/// Where a test seldom holds, many steps are right under it, and few of them are worth having.
constexpr size_t kMostSteps = 4;

bool includes(unsigned set, unsigned part) { return (part & ~set) == 0; }

}  // namespace

void Chooser::reset(unsigned cost_limit, Findings& findings) {
  cost_limit_ = cost_limit;
  findings_ = &findings;
  holds_.clear();
  for (Goal& goal : target_goals_) {
    goal.known = 0;
    goal.values.clear();
  }
}

void Chooser::forget_above(size_t depth) {
  if (holds_.size() > depth + 1) holds_.resize(depth + 1);
  for (Goal& goal : target_goals_) goal.known = std::min(goal.known, depth + 1);
}

Chooser::Goal& Chooser::goal_for(size_t target) {
  Goal& goal = target_goals_[target];
  goal.target = &prefix_.target(target);
  goal.value = goal.target->value;
  goal.mask = goal.target->mask;
  return goal;
}

void Chooser::finish(size_t guards) {
  const unsigned missing = prefix_.top().missing;
  if (!std::has_single_bit(missing)) return;
  Goal& goal = goal_for(static_cast<size_t>(std::countr_zero(missing)));
  if (prepare(goal, guards)) cover(goal, Examples(bank_.rows(), lanes::kAllLanes), guards, prefix_.top().cost);
}

void Chooser::finish_before_last(size_t guards, const Needs& needs) {
  Goal& goal = need_goal_;
  goal.target = &prefix_.key_target();
  for (const Needs::List* list : {&needs.exact, &needs.telling}) {
    for (size_t i = 0; i < list->size() && !findings_->must_stop(prefix_.work); ++i) {
      goal.last = list->steps[i];
      goal.value = list->values[i];
      goal.mask = list->masks.empty() ? Row::filled(goal.last->pattern->every_bit) : list->masks[i];
      goal.values.clear();
      goal.known = 0;
      // A last step that needs the target itself does nothing.
      if (goal.value != goal.target->value && prepare(goal, guards))
        cover(goal, Examples(bank_.rows(), lanes::kAllLanes), guards, prefix_.top().cost + goal.last->cost());
    }
  }
}

void Chooser::finish_together() {
  const unsigned missing = prefix_.top().missing;
  if (std::popcount(missing) != 2) return;
  const std::array goals{&goal_for(static_cast<size_t>(std::countr_zero(missing))),
                         &goal_for(static_cast<size_t>(std::bit_width(missing) - 1))};
  if (!prepare(*goals[0], 1) || !prepare(*goals[1], 1)) return;
  each_test([&](const Move& test, LaneSet holds) {
    const unsigned cost = prefix_.top().cost + test.cost();
    if (holds != 0 && holds != lanes::kAllLanes && choose_one(*goals[0], test, holds, cost) &&
        choose_one(*goals[1], test, holds, cost + goals[0]->chosen[0].step->cost()))
      emit(goals);
  });
}

bool Chooser::prepare(Goal& goal, size_t guards) {
  // A guarded step keeps its other value in the one register that it writes, and the flags are several registers.
  if (goal.kind() == kFlags) return false;
  goal.chosen.clear();
  goal.fallbacks.clear();
  Layer& layer = *prefix_.top().layer;
  for (const ValueId value : layer.values_of(goal.kind())) {
    LaneSet is_right = 0;
    lanes::compare_rows({&layer.row_of(value), 1}, goal.value, goal.mask, &is_right);
    if (is_right != 0) goal.fallbacks.push_back({.value = value, .is_right = is_right});
  }
  prefix_.work += 10 * prefix_.value_count();
  if (goal.fallbacks.empty()) return false;
  prefix_.explore();
  goal.is_right.resize(std::max(goal.is_right.size(), prefix_.depth() + 1));
  for (; goal.known <= prefix_.depth(); ++goal.known) {
    const std::vector<Row>& rows = prefix_.levels()[goal.known].layer->rows;
    goal.is_right[goal.known].resize(rows.size());
    lanes::compare_rows(rows, goal.value, goal.mask, goal.is_right[goal.known].data());
    prefix_.work += rows.size();
  }
  find_arms(goal, guards);
  return !goal.arms.empty();
}

/// Collects the steps that could run under a test. With one guard, the step must be right on every example on which
/// some one fallback is wrong, and few prefixes have such a step.
void Chooser::find_arms(Goal& goal, size_t guards) {
  goal.arms.clear();
  unsigned all_wrong = lanes::kAllLanes;
  for (const Fallback& fallback : goal.fallbacks) all_wrong &= ~unsigned{fallback.is_right};
  unsigned covered = 0;
  for (size_t depth = 0; depth <= prefix_.depth(); ++depth) {
    const std::vector<LaneSet>& is_right = goal.is_right[depth];
    prefix_.work += is_right.size();
    for (uint32_t row = 0; row < is_right.size(); ++row) {
      const auto completes = [&](const Fallback& fallback) {
        return (fallback.is_right | is_right[row]) == lanes::kAllLanes;
      };
      if (guards == 1 && (!includes(is_right[row], all_wrong) || std::ranges::none_of(goal.fallbacks, completes)))
        continue;
      const Reach reach{.layer = prefix_.levels()[depth].layer, .row = row};
      if (reach.move().operation().outputs.size() > 1 || reach.kind() != goal.kind()) continue;
      goal.arms.push_back({.step = &reach.move(), .is_right = is_right[row]});
      covered |= is_right[row];
    }
  }
  if (!includes(covered, all_wrong)) goal.arms.clear();
}

template <typename Visit>
void Chooser::each_test(Visit visit) {
  for (size_t depth = 0; depth <= prefix_.depth(); ++depth) {
    Layer& tests = prefix_.levels()[depth].layer->beside({.is_tests = true});
    if (holds_.size() == depth) {
      prefix_.work += tests.run() + (2 * tests.rows.size());
      lanes::compare_rows(tests.rows, Row::filled(1), Row::filled(1), holds_.emplace_back(tests.rows.size()).data());
    }
    prefix_.work += 4 * tests.rows.size();
    for (size_t i = 0; i < tests.rows.size() && !findings_->must_stop(prefix_.work); ++i)
      visit(tests.moves[i], holds_[depth][i]);
  }
}

Chooser::Examples Chooser::holding(const Move& test) {
  Examples holds(bank_.rows());
  lanes::compare_rows({prefix_.on_bank(test), holds.size()}, Row::filled(1), Row::filled(1), holds.data());
  return holds;
}

bool Chooser::suits(const Move& test, const Move& step, unsigned cost) const {
  return cost + step.cost() <= cost_limit_ &&
         (test.operation().role != Operation::Role::Predicate || step.operation().form->conditions > 0);
}

void Chooser::cover(Goal& goal, const Examples& open, size_t guards, unsigned cost) {
  if (guards == 0) {
    for (const auto& [value, is_right] : goal.fallbacks) {
      goal.fallback = value;
      if (includes(is_right, open[0]) && is_right_on(goal, prefix_.on_bank(value), open)) emit(std::array{&goal});
    }
    return;
  }
  each_test([&](const Move& test, LaneSet holds) {
    const auto takes_rest = [&](const Fallback& fallback) { return includes(fallback.is_right | holds, open[0]); };
    // A test that holds on no open example of the screen is tried only if a fallback is right on them all.
    const bool is_idle = (holds & open[0]) == 0;
    if (!includes(holds, open[0]) && ((guards > 1 && !is_idle) || std::ranges::any_of(goal.fallbacks, takes_rest)))
      cover_with(goal, test, holds, open, guards, cost + test.cost());
  });
}

void Chooser::cover_with(Goal& goal, const Move& test, LaneSet holds, const Examples& open, size_t guards,
                         unsigned cost) {
  Examples runs;
  Examples rest;
  // Run the test on the whole bank only once some step is right on the screen.
  const auto splits_bank = [&] {
    runs = holding(test);
    for (size_t row = 0; row < open.size(); ++row) rest.push_back(open[row] ^ (runs[row] &= open[row]));
    const auto takes_rest = [&](const Fallback& fallback) {
      return includes(fallback.is_right, rest[0]) && is_right_on(goal, prefix_.on_bank(fallback.value), rest);
    };
    return rest != open && (guards > 1 || std::ranges::any_of(goal.fallbacks, takes_rest));
  };
  const unsigned wanted = holds & open[0];
  size_t found = 0;
  prefix_.work += goal.arms.size();
  for (const auto& [step, is_right] : goal.arms) {
    if (!includes(is_right, wanted) || !suits(test, *step, cost + static_cast<unsigned>(guards) - 1)) continue;
    if (runs.empty() && !splits_bank()) return;
    if (!is_right_on(goal, prefix_.on_bank(*step), runs)) continue;
    goal.chosen.push_back({.test = &test, .step = step});
    cover(goal, rest, guards - 1, cost + step->cost());
    goal.chosen.pop_back();
    if (++found == kMostSteps) return;
  }
}

bool Chooser::choose_one(Goal& goal, const Move& test, LaneSet holds, unsigned cost) {
  const auto takes_rest = [&](const Fallback& fallback) { return (fallback.is_right | holds) == lanes::kAllLanes; };
  const auto takes_runs = [&](const Arm& arm) { return includes(arm.is_right, holds) && suits(test, *arm.step, cost); };
  if (std::ranges::none_of(goal.fallbacks, takes_rest) || std::ranges::none_of(goal.arms, takes_runs)) return false;
  const Examples runs = holding(test);
  Examples rest = runs;
  for (LaneSet& lanes : rest) lanes ^= lanes::kAllLanes;
  const auto fallback = std::ranges::find_if(goal.fallbacks, [&](const Fallback& any) {
    return takes_rest(any) && is_right_on(goal, prefix_.on_bank(any.value), rest);
  });
  const auto arm = std::ranges::find_if(goal.arms, [&](const Arm& any) {
    return takes_runs(any) && is_right_on(goal, prefix_.on_bank(*any.step), runs);
  });
  if (fallback == goal.fallbacks.end() || arm == goal.arms.end()) return false;
  goal.fallback = fallback->value;
  goal.chosen = {{.test = &test, .step = arm->step}};
  return true;
}

void Chooser::work_out_on_bank(Goal& goal) {
  const Row* const wanted = bank_.output(goal.target->number);
  goal.values.assign(wanted, wanted + bank_.rows());
  goal.masks.assign(bank_.rows(), goal.target->mask);
  if (goal.last == nullptr) return;
  Sieve::Sources sources;
  for (const ValueId input : goal.last->operands()) {
    if (!is_unknown(input)) sources.push_back(lanes::each(prefix_.on_bank(input)));
  }
  std::vector<Row> parameters;
  std::ranges::transform(goal.last->variant->parameters, std::back_inserter(parameters), Row::filled);
  std::ranges::transform(parameters, std::back_inserter(sources), lanes::same);
  sources.insert(sources.end(), {lanes::each(wanted), lanes::same(goal.target->mask)});
  std::vector<Row> impossible(bank_.rows());
  batch_.run(goal.last->pattern->program, sources, bank_.rows(),
             std::array{impossible.data(), goal.values.data(), goal.masks.data()});
  prefix_.work += (4 * budgets::price::kKernelCall) + batch_.work();
}

bool Chooser::is_right_on(Goal& goal, const Row* values, const Examples& examples) {
  if (goal.values.empty()) work_out_on_bank(goal);
  for (size_t row = 0; row < examples.size(); ++row) {
    LaneSet is_right = 0;
    lanes::compare_rows({values + row, 1}, goal.values[row], goal.masks[row], &is_right);
    prefix_.work += 4;
    if (!includes(is_right, examples[row])) return false;
  }
  return true;
}

void Chooser::emit(std::span<Goal* const> goals) {
  const Layer::Backward::Entry* const last = goals[0]->last;
  uint64_t used = last != nullptr ? last->reads() : 0;
  for (const Goal* goal : goals) {
    used |= uint64_t{1} << goal->fallback;
    for (const auto& [test, step] : goal->chosen) used |= test->reads() | step->reads();
  }
  if (prefix_.idle_steps(used) > 0) return;
  Candidate candidate = prefix_.candidate();
  size_t next = prefix_.value_count();
  size_t truth = 0;
  for (const Goal* goal : goals) {
    size_t& result = candidate.results[goal->target->number] = goal->fallback;
    for (const auto& [test, step] : std::views::reverse(goal->chosen)) {
      if (goal == goals[0]) {
        candidate.steps.push_back(test->as_step());
        truth = next++;
      }
      candidate.steps.emplace_back(step->as_step()).guard = {.test = truth, .otherwise = result};
      result = next++;
    }
  }
  if (last != nullptr) {
    size_t& result = candidate.results[goals[0]->target->number];
    std::ranges::replace(candidate.steps.emplace_back(last->as_step()).inputs, kUnknown, result);
    result = next + last->pattern->output;
    // What a last step needs is not always enough for it.
    const auto is_passed = [&](const Example& example) {
      prefix_.work += budgets::price::kFalsePositive;
      return passes(problem_, candidate, example);
    };
    if (!last->pattern->is_one_to_one && !std::ranges::all_of(bank_.examples(), is_passed)) return;
  }
  findings_->add(std::move(candidate));
}

}  // namespace whittle::search::inline WHITTLE_LANES
