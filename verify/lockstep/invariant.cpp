#include "verify/lockstep/invariant.hpp"

namespace whittle::verify::lockstep {

std::pair<Term, Bits> split_offset(const Term& value) {
  if (value.is_const()) return {Term(), value.value()};
  if (value.is(term::Op::Add) && value[1].is_const()) return {value[0], value[1].value()};
  return value.width() == 1 && value.is(term::Op::Not) ? std::pair(value[0], Bits{1}) : std::pair(value, Bits{0});
}

term::Substitution Invariant::binding(const Arrival& arrival) const {
  term::Substitution bind;
  for (size_t slot = 0; slot < values.size(); ++slot) {
    if (is_kept[slot]) bind.set(values[slot], values[slot]);
  }
  for (const auto& [variable, slot] : variables) bind.set(variable, arrival.values[slot]);
  return bind;
}

bool Invariant::admits(std::span<const Slot> slots, const Arrival& arrival, Oracle& oracle) const {
  if (!arrival.lost.empty()) return false;
  term::Substitution bind = binding(arrival);
  Premises premises(arrival.facts);
  std::vector<std::pair<Term, size_t>> doubts;
  for (size_t slot = 0; slot < slots.size(); ++slot) {
    const Term expected = is_kept[slot] ? values[slot] : bind(values[slot]);
    if (expected == arrival.values[slot]) continue;
    if (!oracle.may_be_equal(premises, expected, arrival.values[slot], slots[slot].demanded, Oracle::Stake::Need))
      return false;
    doubts.emplace_back(expected, slot);
  }
  const auto agrees = [&](const std::pair<Term, size_t>& doubt) {
    return oracle.equal(premises, doubt.first, arrival.values[doubt.second], slots[doubt.second].demanded);
  };
  const auto holds = [&](const Term& fact) { return oracle.holds(premises, bind(fact)); };
  return std::ranges::all_of(doubts, agrees) && std::ranges::all_of(std::span(facts).subspan(inherited), holds);
}

}  // namespace whittle::verify::lockstep
