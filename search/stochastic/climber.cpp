#include "search/stochastic/climber.hpp"

#include <ranges>

#include "support/text.hpp"

namespace whittle::search::inline WHITTLE_LANES::stochastic {
namespace {

/// Energies are whole numbers, so that every machine takes the same path. This one has all bits wrong.
constexpr int64_t kAllWrong = 100'000;
constexpr int64_t kEnergyPerStep = 400;
constexpr int64_t kLeastTemperature = 100;
constexpr size_t kPatience = 4000;
constexpr size_t kLongest = 14;

}  // namespace

Climber::Climber(const Problem& problem, const Repertoire& repertoire, const Bank& bank, uint64_t seed)
    : context_(problem, repertoire, bank, seed), rewriter_(context_), reach_(context_), planner_(problem, repertoire) {}

bool Climber::suits(const Problem& problem, const Repertoire& repertoire) {
  return problem.outputs.size() == 1 && problem.outputs[0].kind == repertoire.kind && problem.accesses.empty() &&
         contains(problem.inputs | std::views::transform(&Problem::Value::kind), repertoire.kind);
}

uint64_t Climber::run(uint64_t work, const Deadline& deadline) {
  uint64_t& spent = context_.runner.work = 0;
  find.reset();
  while (spent < work && !find && !deadline.passed()) {
    if (patience_ == 0 || draft_.steps.empty()) {
      restart();
    } else {
      --patience_;
      context_.random.one_in(3) ? try_to_finish() : move();
    }
  }
  return spent;
}

void Climber::restart() {
  context_.variants.trim();
  draft_ = Draft(context_.problem, {});
  Window window(context_, draft_, kNone);
  const std::optional<Step> step = window.draw_step(context_.repertoire.draw(context_.random));
  if (!step || step->operation().outputs[0].kind != context_.repertoire.kind) return;
  draft_.results = {draft_.add(*step)};
  context_.runner.show(draft_);
  best_ = energy_ = energy_of(draft_);
  temperature_ = kLeastTemperature << context_.random.below(4);
  patience_ = kPatience;
}

int64_t Climber::energy_of(const Draft& draft) {
  return context_.runner.wrong_bits(draft, kAllWrong) + (kEnergyPerStep * std::ssize(draft.steps));
}

std::optional<size_t> Climber::best_step(ValueId target) {
  constexpr size_t kChunk = 64;
  std::optional<size_t> best;
  size_t least = SIZE_MAX;
  const Row old = context_.runner.row(target);
  for (size_t start = 0; start < reach_.made.size(); start += kChunk) {
    const size_t count = std::min(kChunk, reach_.made.size() - start);
    const std::span<const Row> errors =
        context_.runner.errors(draft_, target, std::span(reach_.values).subspan(start, count));
    for (size_t i = 0; i < count; ++i) {
      const size_t wrong = bits_in(errors[i]);
      if (wrong >= least || reach_.made.kind(start + i) != draft_.values[target].kind ||
          reach_.values[start + i] == old)
        continue;
      least = wrong;
      best = start + i;
    }
    context_.runner.work += 12 * count;
  }
  return best;
}

void Climber::move() {
  term::Random& random = context_.random;
  const ValueId target = random.pick(draft_.steps).first_output;
  Draft trial = draft_;
  Window window(context_, trial, target);
  for (size_t left = random.below(4); left > 0; --left) window.speculate();
  // A step that reads the value goes in after it.
  if (random.one_in(2)) window.values.push_back(target);
  reach_.reset(trial, window);
  for (size_t draws = 1 + random.below(8); draws > 0; --draws) {
    if (const Variant* variant = window.draw_variant(context_.repertoire.draw(random))) reach_.add_forward(*variant);
  }
  const std::optional<size_t> row = best_step(target);
  if (!row) return;
  const auto made = static_cast<ValueId>(trial.add(reach_.made.step(*row)) + reach_.made.output(*row));
  const Step& step = trial.steps[trial.values[made].step];

  const auto is_late = [&](ValueId read) { return read != target && trial.comes_from(read, target); };
  if (std::ranges::any_of(std::span(step.inputs).first(step.operation().inputs.size()), is_late)) return;
  Draft next = trial.with(target, made);
  context_.runner.work += 45 * next.steps.size();
  if (next.steps.size() > kLongest) return;
  const int64_t energy = energy_of(next);
  // The Metropolis rule: each further rise in energy by `temperature_` halves the chance of acceptance.
  if (energy >
      energy_ + (temperature_ * std::countr_zero(random.next())) + static_cast<int64_t>(random.below(temperature_)))
    return;
  draft_ = std::move(next);
  energy_ = energy;
  context_.runner.show(draft_);
  if (energy < best_) patience_ = kPatience;
  best_ = std::min(best_, energy);
}

void Climber::try_to_finish() {
  constexpr size_t kMostTries = 3;
  Draft trial = draft_;
  Window window(context_, trial, kNone);
  if (!contains(window.values, draft_.results[0])) window.values.push_back(draft_.results[0]);
  for (size_t left = context_.random.below(3); left > 0; --left) window.speculate();
  const Word demanded = context_.problem.outputs[0].demanded & draft_.values[draft_.results[0]].every_bit;
  const Rewriter::Goal goal{.kind = context_.repertoire.kind,
                            .value = context_.runner.wanted(0),
                            .mask = Row::filled(demanded),
                            .most_cost = UINT32_MAX};
  const std::vector<Rewrite>& rewrites = rewriter_.find(trial, window, goal);
  for (size_t i = 0; i < std::min(kMostTries, rewrites.size()) && !find; ++i) {
    Draft whole = trial;
    whole.results = {rewrites[i].apply(whole)};
    whole = whole.tidied();
    if (context_.runner.confirm(whole)) find = planner_.describe(whole);
  }
  // The screen may have changed.
  if (!rewrites.empty()) context_.runner.show(draft_);
  if (find) patience_ = 0;
}

}  // namespace whittle::search::inline WHITTLE_LANES::stochastic
