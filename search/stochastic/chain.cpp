#include "search/stochastic/chain.hpp"

#include "support/budgets.hpp"
#include "support/text.hpp"

namespace whittle::search::inline WHITTLE_LANES::stochastic {
namespace {

constexpr size_t kKeptTies = 3;
/// How far a chain's energy may rise above its best, in units of the cheapest instruction.
constexpr unsigned kMostUphill = 3;

}  // namespace

Chain::Chain(const Problem& problem, const Repertoire& repertoire, const Bank& bank, uint64_t seed)
    : context_(problem, repertoire, bank, seed),
      rewriter_(context_),
      planner_(problem, repertoire),
      may_branch_(seed % 2 == 1),
      uphill_odds_(size_t{4} << ((seed + (seed / 4)) % 4)) {}

void Chain::start_from(const Candidate& candidate) {
  start_ = candidate;
  best = energy_of(Draft(context_.problem, candidate));
  work_since_best = 0;
}

bool Chain::is_sound() { return start_ && context_.runner.confirm(Draft(context_.problem, *start_)); }

uint64_t Chain::run(uint64_t work, const Deadline& deadline) {
  finds.clear();
  if (!start_) return 0;
  context_.variants.trim();
  uint64_t& spent = context_.runner.work = 0;
  draft_ = Draft(context_.problem, *start_);
  energy_ = energy_of(draft_);
  is_shown_ = false;
  kept_.clear();
  while (spent < work && !draft_.steps.empty() && !deadline.passed()) {
    const uint64_t before = spent;
    move();
    work_since_best += spent - before;
  }
  for (const Draft& draft : kept_) finds.push_back(planner_.describe(draft));
  start_ = planner_.describe(draft_).candidate;
  return spent;
}

void Chain::move() {
  term::Random& random = context_.random;
  const Repertoire& repertoire = context_.repertoire;
  if (!std::exchange(is_shown_, true)) context_.runner.show(draft_);
  const Step& step = random.pick(draft_.steps);
  const auto target = static_cast<ValueId>(step.first_output + random.below(step.operation().outputs.size()));
  Rewriter::Goal goal{.kind = draft_.values[target].kind,
                      .value = context_.runner.row(target),
                      .mask = context_.runner.observed_bits(draft_, target),
                      .kept = draft_.needed_without(target)};
  const bool is_idle = goal.mask == Row{} && (goal.kept >> draft_.values[target].step & 1) != 0;
  if (is_idle && !random.one_in(8)) return;
  // Flipping single bits misses what several bits do together, as in a test for zero.
  if (random.one_in(4)) goal.mask = Row::filled(draft_.values[target].every_bit);

  unsigned slack = 0;
  for (size_t probability = uphill_odds_;
       random.one_in(probability) && energy_ + slack < best + (kMostUphill * repertoire.unit); probability = 4)
    slack += repertoire.unit;
  // Half of the time, allow for the scheduling overhead too: a costlier step may save a copy.
  goal.most_cost = (random.one_in(2) ? energy_ : draft_.cost()) + slack;
  const bool has_tests =
      !repertoire.predicates.empty() || (!repertoire.branches.empty() && (may_branch_ || step.is_guarded()));
  goal.may_guard = has_tests && !context_.problem.takes_test && is_held(goal.kind) && goal.kind != kFlags &&
                   random.one_in(step.is_guarded() ? 2 : 6);

  Draft trial = draft_;
  Window window(context_, trial, target);
  if (goal.most_cost >= draft_.cost(goal.kept) + (2 * repertoire.unit)) {
    for (size_t left = random.below(4); left > 0; --left) window.speculate();
    for (size_t left = goal.may_guard || random.one_in(4) ? 2 : 0; left > 0 && !repertoire.flag_setters.empty(); --left)
      window.speculate(*random.pick(repertoire.flag_setters));
  }
  choose(trial, target, rewriter_.find(trial, window, goal), energy_ + slack);
}

void Chain::choose(const Draft& trial, ValueId target, std::vector<Rewrite>& rewrites, unsigned most) {
  constexpr size_t kMostTries = 8;
  Runner& runner = context_.runner;
  const unsigned cost = draft_.cost();
  for (size_t tries = 0; tries < kMostTries && !rewrites.empty(); ++tries) {
    // Prefer the cheapest rewrite that lowers the cost. Otherwise, and in the later tries, pick at random.
    std::swap(rewrites[context_.random.below(rewrites.size())], rewrites[0]);
    const auto chosen = std::ranges::min_element(
        rewrites, {}, [&](const Rewrite& any) { return std::min(any.cost, tries < kMostTries / 2 ? cost : 0); });
    Draft grown = trial;
    const ValueId made = chosen->apply(grown);
    *chosen = rewrites.back();
    rewrites.pop_back();
    runner.work += 100 + (2 * rewrites.size());
    // The new steps may turn out to be the old ones.
    if (grown.comes_from(made, target)) continue;
    runner.show(grown, trial.steps.size());
    if (!runner.allows(draft_, target, runner.row(made))) continue;
    Draft next = grown.with(target, made);
    runner.work += budgets::price::kStepCopy * next.steps.size();
    const uint64_t hash = next.hash();
    if (contains(recent_, hash) || !next.has_room(4) || !next.is_well_formed()) continue;
    runner.work += budgets::price::kStepCopy * next.steps.size();
    const unsigned energy = energy_of(next);
    if (energy > most) continue;
    is_shown_ = false;
    if (!runner.confirm(next)) return;
    recent_[moves_++ % recent_.size()] = hash;
    draft_ = std::move(next);
    energy_ = energy;
    note();
    return;
  }
}

/// Keeps the first of the drafts of least energy, and a fair sample of the others.
void Chain::note() {
  if (energy_ > best) return;
  if (energy_ < best) work_since_best = 0;
  if (energy_ < best || kept_.empty()) {
    kept_.clear();
    ties_ = 0;
  }
  best = energy_;
  const size_t place = context_.random.below(++ties_);
  if (kept_.size() < kKeptTies) {
    kept_.push_back(draft_);
  } else if (place > 0 && place < kKeptTies) {
    kept_[place] = draft_;
  }
}

}  // namespace whittle::search::inline WHITTLE_LANES::stochastic
