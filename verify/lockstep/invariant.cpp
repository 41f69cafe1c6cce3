#include "verify/lockstep/invariant.hpp"

#include "support/text.hpp"

namespace whittle::verify::lockstep {

bool EntryVariables::suffice_for(const Term& value) {
  if (value.is_const()) return true;
  const std::vector<Term>& known = variables_ ? *variables_ : variables_.emplace(term::variables(entry_.values));
  return std::ranges::all_of(term::variables(value), [&](const Term& variable) { return contains(known, variable); });
}

term::Substitution Invariant::binding(const Arrival& arrival) const {
  term::Substitution bind;
  for (size_t slot = 0; slot < values.size(); ++slot) {
    if (is_kept[slot]) bind.set(values[slot], values[slot]);
  }
  for (const auto& [variable, slot] : variables) bind.set(variable, arrival.values[slot]);
  return bind;
}

bool Invariant::admits(std::span<const Slot> slots, const Arrival& arrival, QueryCache& queries) const {
  if (!arrival.lost.empty()) return false;
  term::Substitution bind = binding(arrival);
  Premises premises(arrival.facts);
  std::vector<std::pair<Term, size_t>> doubts;
  for (size_t slot = 0; slot < slots.size(); ++slot) {
    const Term expected = is_kept[slot] ? values[slot] : bind(values[slot]);
    if (expected == arrival.values[slot]) continue;
    if (!queries.may_be_equal(premises, expected, arrival.values[slot], slots[slot].demanded, QueryCache::Effort::Need))
      return false;
    doubts.emplace_back(expected, slot);
  }
  const auto agrees = [&](const std::pair<Term, size_t>& doubt) {
    return queries.equal(premises, doubt.first, arrival.values[doubt.second], slots[doubt.second].demanded);
  };
  const auto holds = [&](const Term& fact) { return queries.holds(premises, bind(fact)); };
  return std::ranges::all_of(doubts, agrees) && std::ranges::all_of(std::span(facts).subspan(inherited), holds);
}

}  // namespace whittle::verify::lockstep
