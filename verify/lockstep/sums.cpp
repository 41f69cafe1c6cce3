#include "verify/lockstep/sums.hpp"

#include <algorithm>

#include "term/audit.hpp"

namespace whittle::verify::lockstep {

std::pair<Term, Bits> split_offset(const Term& value) {
  if (value.is_const()) return {Term(), value.value()};
  if (value.is(term::Op::Add) && value[1].is_const()) return {value[0], value[1].value()};
  return value.width() == 1 && value.is(term::Op::Not) ? std::pair(value[0], Bits{1}) : std::pair(value, Bits{0});
}

Term plus(const Term& value, Bits offset) {
  if (value.width() == 1) return (offset & 1) == 0 ? value : ~value;
  return (offset & term::ones(value.width())) == 0 ? value : value + term::like(value, offset);
}

Term difference(const Term& a, const Term& b) {
  constexpr int kDepth = 8;
  std::vector<std::pair<Term, Bits>> addends;
  const auto gather = [&](const auto& self, const Term& value, Bits factor, int depth) -> void {
    const bool is_scaled = (value.is(term::Op::Shl) || value.is(term::Op::Mul)) && value[1].is_const();
    if (depth > 0 && (value.is(term::Op::Add) || value.is(term::Op::Sub))) {
      self(self, value[0], factor, depth - 1);
      self(self, value[1], value.is(term::Op::Add) ? factor : -factor, depth - 1);
    } else if (depth > 0 && is_scaled) {
      self(self, value[0], term::compute(value.how(), factor & term::ones(value.width()), value[1].value(), 0),
           depth - 1);
    } else if (const auto known = std::ranges::find(addends, value, &std::pair<Term, Bits>::first);
               known != addends.end()) {
      known->second += factor;
    } else {
      addends.emplace_back(value, factor);
    }
  };
  gather(gather, a, 1, kDepth);
  gather(gather, b, ~Bits{0}, kDepth);
  Term sum = term::like(a, 0);
  for (const auto& [value, factor] : addends) sum = sum + (value * term::like(value, factor));
  if (term::Audit::is_on()) term::Audit::record({.by = "cancelled addends", .before = a - b, .after = sum});
  return sum;
}

}  // namespace whittle::verify::lockstep
