// Generates code for a series of steps with constants. The SMT solver is the last resort for finding the constants.

#include "search/constants/series.hpp"

#include <fmt/format.h>

#include "support/budgets.hpp"

namespace whittle::search::derivation {
namespace {

Term term_of(Verb verb, const Term& a, const Term& b) {
  switch (verb) {
    case Verb::Add: return a + b;
    case Verb::And: return a & b;
    case Verb::Or: return a | b;
    case Verb::Xor: return a ^ b;
    case Verb::SubtractFrom: return b - a;
    case Verb::Multiply: return a * b;
    case Verb::ShiftRight: return a >> b;
    default: return term::ashr(a, b);
  }
}

/// Asks the solver for immediates that fit, on more and more of the points.
bool ask(const Solver& solver, const Fit& fit, const Maker& maker, Series& series, Meter& meter, uint64_t most_work) {
  constexpr size_t kFirstPoints = 16;
  std::vector<Term> constants;
  Term truth = term::truth(true);
  for (const Step& step : series) {
    const Term unknown = term::variable(fmt::format("@constant{}", constants.size()), fit.words.width);
    constants.push_back(step.has_unknown() ? unknown : term::like(unknown, step.constant));
    if (step.has_unknown()) truth = truth & maker.is_immediate(step.verb, unknown);
  }
  const auto require = [&](const Point& point) {
    const auto word = [&](Word value) { return term::constant(value, fit.words.width); };
    std::array values{word(point.variables[0]), word(point.variables[1])};
    for (size_t i = 0; i < series.size(); ++i)
      series[i].take(values, constants[i], [&](const Term& a, const Term& b) { return term_of(series[i].verb, a, b); });
    truth = truth & term::eq((values[0] ^ word(point.result)) & word(fit.demanded), 0);
  };
  if (truth.is_zero()) return false;
  std::ranges::for_each(std::span(fit.points).last(std::min(kFirstPoints, fit.points.size())), require);
  while (meter.work < most_work && !meter.is_spent()) {
    uint64_t work = most_work - meter.work;
    const std::optional<std::vector<Bits>> solution = solver(truth, constants, work);
    meter.work += work;
    if (!solution) break;
    for (size_t i = 0; i < series.size(); ++i) series[i].constant = fit.words.cut((*solution)[i]);
    const std::optional<Point> miss = fit.miss_of(series);
    if (!miss) return true;
    require(*miss);
  }
  return false;
}

/// Applies a step of a series to `value`, choosing the don't-care bits of its constant so that it is cheapest.
Value make_step(Maker& maker, Value value, Step& step, const std::function<bool()>& still_fits) {
  const Word found = step.constant;
  Word matters = 0;
  for (Word bit = maker.words.sign; bit != 0; bit >>= 1) {
    step.constant = found ^ bit;
    if (step.is_shift() || !still_fits()) matters |= bit;
  }
  std::vector<Word> choices = fillings(maker.words, found, matters);
  if (!contains(choices, found)) choices.push_back(found);
  std::pair<Value, Word> best(nullptr, found);
  for (const Word choice : choices) {
    step.constant = choice;
    const Value made = still_fits() ? maker.apply(step.verb, value, choice) : nullptr;
    if (price_of(made) < price_of(best.first)) best = {made, choice};
  }
  step.constant = best.second;
  return best.first;
}

Value make(Maker& maker, const Values& variables, Series series, const Fit& fit) {
  std::array values{variables[0], variables.back()};
  for (Step& step : series) {
    step.take(values, Value{}, [&](Value a, Value b) {
      return step.is_join() ? maker.combine(step.verb, a, b)
                            : make_step(maker, a, step, [&] { return fit.fits(series); });
    });
  }
  return values[0];
}

Values make_all(Maker& maker, const Values& variables, const Fit& fit, Meter& meter) {
  Values values;
  Price best = kInfinitePrice;
  for (const Series& series : fit.found) {
    if (meter.is_spent() || series.size() * kUnit > best) break;
    meter.work += budgets::price::kSeriesTerm * series.size();
    values.push_back(make(maker, variables, series, fit));
    best = std::min(best, price_of(values.back()));
  }
  return values;
}

}  // namespace

Plan as_series(const Subject& subject, Meter& meter, const Solver& solver) {
  constexpr uint64_t kSolverShare = 8;
  const Fit fit = fit_series(subject, meter);
  if (!fit.found.empty())
    return [fit, &meter](Maker& maker, const Values& variables) { return make_all(maker, variables, fit, meter); };
  const uint64_t work = std::min(meter.left() / kSolverShare, budgets::limit::kMostForSeriesSolver);
  if (!solver || fit.open.empty() || work < budgets::limit::kLeastForSeriesSolver) return {};
  return [fit, solver, work, &meter](Maker& maker, const Values& variables) {
    const uint64_t most_work = meter.work + work;
    for (Series series : fit.open) {
      if (ask(solver, fit, maker, series, meter, most_work)) return Values{make(maker, variables, series, fit)};
    }
    return Values();
  };
}

}  // namespace whittle::search::derivation
