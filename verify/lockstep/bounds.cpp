#include "verify/lockstep/bounds.hpp"

#include <deque>
#include <ranges>

#include "support/text.hpp"
#include "verify/lockstep/sums.hpp"

namespace whittle::verify::lockstep {
namespace {

constexpr size_t kMostComparisons = 96;

/// Candidate bounds: zero, and the values that an iteration's branch conditions compare with.
std::vector<Term> limits(const Invariant& invariant, std::span<const Arrival> arrivals) {
  const unsigned width = invariant.values.back().width();
  std::vector<Term> found{term::constant(0, width)};
  EntryVariables entry_variables(arrivals[0]);
  std::vector<Term> tests = invariant.values;
  // The third arrival is the first whose tests are not folded.
  std::ranges::copy_if(arrivals[2].facts, std::back_inserter(tests),
                       [&](const Term& fact) { return !contains(arrivals[0].facts, fact) && !fact.is(term::Op::Eq); });
  for (const Term& fact : tests) {
    const Term& test = fact.is(term::Op::Not) ? fact[0] : fact;
    if (test.width() != 1) continue;
    for (const Term& operand : test.args()) {
      if (operand.width() == width && !contains(found, operand) && entry_variables.suffice_for(operand))
        found.push_back(operand);
    }
  }
  return found;
}

/// Pairs each counter with the limits, with the loop-invariant values and with the other counters.
std::vector<std::pair<Term, Term>> pairs_to_compare(const Invariant& invariant, std::span<const Arrival> arrivals) {
  const Term& iterations = invariant.values.back();
  std::vector<Term> counters{iterations};
  std::vector<Term> others = limits(invariant, arrivals);
  const auto is_counter = [&](const Term& value) {
    return std::ranges::all_of(invariant.variables, [&](const auto& own) {
      return term::mentions(value, own.first) == (own.second + 1 == invariant.values.size());
    });
  };
  for (size_t slot = 0; slot < invariant.values.size(); ++slot) {
    const Term& value = invariant.values[slot];
    std::vector<Term>& list = invariant.is_kept[slot] ? others : counters;
    if (value.width() == iterations.width() && !value.is_const() && (invariant.is_kept[slot] || is_counter(value)) &&
        !contains(list, value))
      list.push_back(value);
  }
  std::vector<std::pair<Term, Term>> pairs;
  for (const Term& other : others) {
    for (const Term& counter : counters) pairs.emplace_back(counter, other);
  }
  for (size_t i = 0; i < counters.size(); ++i) {
    for (size_t j = 0; j < i; ++j) pairs.emplace_back(counters[i], counters[j]);
  }
  std::erase_if(pairs, [](const auto& pair) { return difference(pair.first, pair.second).is_const(); });
  pairs.resize(std::min(pairs.size(), kMostComparisons));
  return pairs;
}

}  // namespace

void add_bounds(Invariant& invariant, const GuessContext& occasion, std::span<const Arrival> arrivals) {
  std::vector<term::Substitution> bindings;
  std::deque<Premises> premises;
  for (const Arrival& arrival : arrivals) {
    bindings.push_back(invariant.binding(arrival));
    premises.emplace_back(arrival.facts);
  }
  const auto holds = [&](const Term& fact) {
    const auto looks_true = [&](size_t i) {
      return occasion.queries.may_be_equal(premises[i], bindings[i](fact), term::truth(true), 1,
                                           QueryCache::Effort::Need);
    };
    const auto is_true = [&](size_t i) { return occasion.queries.holds(premises[i], bindings[i](fact)); };
    const auto numbers = std::views::iota(size_t{0}, arrivals.size());
    return !fact.is_const() && std::ranges::all_of(numbers, looks_true) && std::ranges::all_of(numbers, is_true);
  };
  // Returns whether the order is strict.
  const auto order = [&](term::Op less, const Term& low, const Term& high) {
    const Term weak = ~term::binary(less, high, low);
    if (!weak.is_ones() && !holds(weak)) return false;
    const Term strict = term::binary(less, low, high);
    const bool is_strict = holds(strict);
    add_fact(invariant.facts, is_strict ? strict : weak);
    return is_strict;
  };
  for (const auto& [x, y] : pairs_to_compare(invariant, arrivals)) {
    bool are_apart = false;
    for (const term::Op less : {term::Op::Slt, term::Op::Ult})
      are_apart = order(less, x, y) || order(less, y, x) || are_apart;
    if (!are_apart && holds(~term::eq(x, y))) add_fact(invariant.facts, ~term::eq(x, y));
  }
}

}  // namespace whittle::verify::lockstep
