#include "term/rules.hpp"

#include <absl/container/flat_hash_map.h>

#include "term/facts.hpp"

namespace whittle::term {
namespace {

/// Whether `t` is `x op constant`.
bool with_constant(const Term& t, Op op) { return t.is(op) && t[1].is_const(); }
bool complements(const Term& a, const Term& b) { return (a.is(Op::Not) && a[0] == b) || (b.is(Op::Not) && b[0] == a); }
bool is_extension(const Term& t) { return t.is(Op::ZExt) || t.is(Op::SExt); }
unsigned lowest(const Shape& s) { return static_cast<unsigned>(s.value); }

/// Tries a rewrite of a commutative operator on both orders of its operands.
template <Term (*Rewrite)(const Term&, const Term&)>
Term either_way(const Shape& s) {
  const Term result = Rewrite(s.args[0], s.args[1]);
  return result ? result : Rewrite(s.args[1], s.args[0]);
}

Term known_value(const Shape& s) {
  const Facts facts = infer_facts(s);
  return facts.min == facts.max ? constant(facts.min, s.width) : Term();
}

Term right_zero(const Shape& s) {
  constexpr std::array kOps{Op::Xor, Op::Add, Op::Shl, Op::LShr, Op::AShr, Op::Rotr};
  return std::ranges::find(kOps, s.op) != kOps.end() && s.args[1].is_zero() ? s.args[0] : Term();
}

Term same_operands(const Shape& s) {
  const Term& x = s.args[0];
  if (x != s.args[1]) return {};
  switch (s.op) {
    case Op::And:
    case Op::Or: return x;
    case Op::Xor:
    case Op::Sub:
    case Op::URem:
    case Op::SRem:
    case Op::Ult:
    case Op::Slt: return constant(0, s.width);
    case Op::Eq: return truth(true);
    case Op::Add: return x << like(x, 1);
    case Op::UDiv:
    case Op::SDiv: return ite(eq(x, 0), like(x, ~Bits{0}), like(x, 1));
    default: return {};
  }
}

Term gather_constants(const Shape& s) {
  const auto& [a, b, unused] = s.args;
  if (!is_commutative(s.op) || s.op == Op::Eq || s.op == Op::MulHigh || !with_constant(a, s.op) || !b.is_const())
    return {};
  return binary(s.op, a[0], binary(s.op, a[1], b));
}

Term opposite_operands(const Shape& s) {
  if ((s.op != Op::And && s.op != Op::Or) || !complements(s.args[0], s.args[1])) return {};
  return constant(s.op == Op::And ? 0 : ~Bits{0}, s.width);
}

Term double_negation(const Shape& s) { return s.args[0].is(Op::Not) ? s.args[0][0] : Term(); }

Term needless_mask(const Term& x, const Term& mask) {
  return (x.facts().zeros | mask.facts().ones) == ones(x.width()) ? x : Term();
}

Term needless_bits(const Term& x, const Term& bits) {
  return (x.facts().ones | bits.facts().zeros) == ones(x.width()) ? x : Term();
}

Term rejoin_paths(const Shape& s) {
  const auto& [a, b, unused] = s.args;
  if (!a.is(Op::And) || !b.is(Op::And)) return {};
  for (const size_t i : {0, 1}) {
    for (const size_t j : {0, 1}) {
      if (a[i] == b[j] && complements(a[1 - i], b[1 - j])) return a[i];
    }
  }
  return {};
}

Term flip_all(const Shape& s) { return s.args[1].is_ones() ? ~s.args[0] : Term(); }

Term raise_addend(const Term& a, const Term& b) {
  return with_constant(a, Op::Add) && !b.is_const() ? (a[0] + b) + a[1] : Term();
}

Term subtract_constant(const Shape& s) {
  const auto& [a, b, unused] = s.args;
  if (b.is_const()) return a + like(b, -b.value());
  if (with_constant(a, Op::Add)) return (a[0] - b) + a[1];
  return with_constant(b, Op::Add) ? (a - b[0]) - b[1] : Term();
}

Term cancel_addend(const Shape& s) {
  const auto& [a, b, unused] = s.args;
  if (!a.is(Op::Add)) return {};
  if (a[0] == b) return a[1];
  return a[1] == b ? a[0] : Term();
}

Term power_of_two(const Shape& s) {
  const auto& [a, b, unused] = s.args;
  if (s.op != Op::Mul && s.op != Op::UDiv && s.op != Op::URem) return {};
  if (!b.is_const() || !std::has_single_bit(b.value())) return {};
  if (s.op == Op::URem) return a & like(a, b.value() - 1);
  return binary(s.op == Op::Mul ? Op::Shl : Op::LShr, a, unary(Op::Ctz, b));
}

Term shift_twice(const Shape& s) {
  const auto& [a, b, unused] = s.args;
  if (s.op != Op::Shl && s.op != Op::LShr && s.op != Op::AShr) return {};
  if (!with_constant(a, s.op) || !b.is_const() || a[1].value() >= s.width || b.value() >= s.width) return {};
  return binary(s.op, a[0], like(a, std::min<Bits>(a[1].value() + b.value(), s.width)));
}

Term equal_truth(const Shape& s) {
  const auto& [a, b, unused] = s.args;
  if (a.width() != 1 || !b.is_const()) return {};
  return b.is_zero() ? ~a : a;
}

Term equal_offsets(const Term& a, const Term& b) {
  if (!with_constant(a, Op::Add)) return {};
  if (a[0] == b) return eq(a[1], 0);
  return b.is_const() || with_constant(b, Op::Add) ? eq(a[0], b - a[1]) : Term();
}

Term zero_difference(const Shape& s) {
  const auto& [a, b, unused] = s.args;
  return (a.is(Op::Xor) || a.is(Op::Sub)) && b.is_zero() ? eq(a[0], a[1]) : Term();
}

Term equal_extended(const Shape& s) {
  const auto& [a, b, unused] = s.args;
  return a.is(Op::ZExt) && b.is_const() && b.value() <= ones(a[0].width()) ? eq(a[0], b.value()) : Term();
}

Term equal_choice(const Shape& s) {
  const auto& [a, b, unused] = s.args;
  return a.is(Op::Ite) && b.is_const() && a[1].is_const() && a[2].is_const() ? ite(a[0], eq(a[1], b), eq(a[2], b))
                                                                             : Term();
}

Term below_one(const Shape& s) {
  if (s.args[1].is_const(1)) return eq(s.args[0], 0);
  return s.args[0].is_zero() ? nonzero(s.args[1]) : Term();
}

Term negative(const Shape& s) { return s.args[1].is_zero() ? sign_of(s.args[0]) : Term(); }

Term settled_choice(const Shape& s) {
  const auto& [condition, then, otherwise] = s.args;
  if (condition.is_zero()) return otherwise;
  return condition.is_const() || then == otherwise ? then : Term();
}

Term negated_choice(const Shape& s) { return s.args[0].is(Op::Not) ? ite(s.args[0][0], s.args[2], s.args[1]) : Term(); }

Term repeated_choice(const Shape& s) {
  const auto& [condition, then, otherwise] = s.args;
  if (then.is(Op::Ite) && then[0] == condition) return ite(condition, then[1], otherwise);
  return otherwise.is(Op::Ite) && otherwise[0] == condition ? ite(condition, then, otherwise[2]) : Term();
}

Term logical_choice(const Shape& s) {
  const auto& [condition, then, otherwise] = s.args;
  if (s.width != 1) return {};
  if (then.is_const()) return then.is_zero() ? ~condition & otherwise : condition | otherwise;
  if (otherwise.is_const()) return otherwise.is_zero() ? condition & then : ~condition | then;
  return {};
}

Term rejoin_slices(const Shape& s) {
  const auto& [high, low, unused] = s.args;
  if (!high.is(Op::Extract) || !low.is(Op::Extract) || high[0] != low[0]) return {};
  return high.value() == low.value() + low.width() ? extract(low[0], static_cast<unsigned>(low.value()), s.width)
                                                   : Term();
}

bool choose_alike(const Term& a, const Term& b) { return a.is(Op::Ite) && b.is(Op::Ite) && a[0] == b[0]; }

using JoinedPairs = absl::flat_hash_map<std::pair<Term, Term>, Term>;

/// Concatenates two `ite`s on the same condition arm by arm. `joined` memoizes, since nested ones share their arms.
Term join_choices(const Term& high, const Term& low, JoinedPairs& joined) {
  if (!choose_alike(high, low)) return concat(high, low);
  if (const auto known = joined.find(std::pair(high, low)); known != joined.end()) return known->second;
  const Term then = join_choices(high[1], low[1], joined);
  const Term whole = ite(high[0], then, join_choices(high[2], low[2], joined));
  return joined[std::pair(high, low)] = whole;
}

Term rejoin_choices(const Shape& s) {
  const auto& [high, low, unused] = s.args;
  JoinedPairs joined;
  return choose_alike(high, low) ? join_choices(high, low, joined) : Term();
}

Term leading_zeros(const Shape& s) { return s.args[0].is_zero() ? zext(s.args[1], s.width) : Term(); }

Term slice_of_slice(const Shape& s) {
  const Term& a = s.args[0];
  return a.is(Op::Extract) ? extract(a[0], lowest(s) + static_cast<unsigned>(a.value()), s.width) : Term();
}

Term slice_of_part(const Shape& s) {
  const Term& a = s.args[0];
  if (!a.is(Op::Concat) && !is_extension(a)) return {};
  const Term& low = a.args().back();
  if (lowest(s) + s.width <= low.width()) return extract(low, lowest(s), s.width);
  if (a.is(Op::Concat)) return lowest(s) >= low.width() ? extract(a[0], lowest(s) - low.width(), s.width) : Term();
  return lowest(s) == 0 ? make({.op = a.op(), .width = s.width, .args = {low}}) : Term();
}

Term narrow_product(const Shape& s) {
  const Term& a = s.args[0];
  if (lowest(s) != 0 || !a.is(Op::Mul) || !is_extension(a[0]) || !(is_extension(a[1]) || a[1].is_const())) return {};
  return extract(a[0], 0, s.width) * extract(a[1], 0, s.width);
}

Term extend_twice(const Shape& s) {
  if (s.op != Op::ZExt && s.op != Op::SExt) return {};
  const Term& a = s.args[0];
  return a.is(s.op) ? make({.op = s.op, .width = s.width, .args = {a[0]}}) : Term();
}

Term extend_positive(const Shape& s) {
  const Term& a = s.args[0];
  return a.facts().max < sign_bit(a.width()) ? zext(a, s.width) : Term();
}

Term extend_extended(const Shape& s) {
  const Term& a = s.args[0];
  const bool is_low_part = a.is(Op::Extract) && a.value() == 0 && a[0].width() == s.width;
  return is_low_part && a[0].is_sign_extended(a.width()) ? a[0] : Term();
}

constexpr std::optional<Op> kAny;

// NOLINTBEGIN(modernize-use-designated-initializers): a table reads better without them.
constexpr auto kRules = std::to_array<Rule>({
    {"a value that the facts determine is a constant", kAny, known_value},
    {"x op 0 = x", kAny, right_zero},
    {"x op x", kAny, same_operands},
    {"(x op c) op d = x op (c op d)", kAny, gather_constants},
    {"x & ~x = 0, x | ~x = -1", kAny, opposite_operands},
    {"multiplying or dividing by 2^n moves bits", kAny, power_of_two},
    {"two shifts by constants are one", kAny, shift_twice},
    {"two like extensions are one", kAny, extend_twice},
    {"~~x = x", Op::Not, double_negation},
    {"x & m = x if m keeps all that x can set", Op::And, either_way<needless_mask>},
    {"x | m = x if x has all that m can set", Op::Or, either_way<needless_bits>},
    {"(x & y) | (x & ~y) = x", Op::Or, rejoin_paths},
    {"x ^ -1 = ~x", Op::Xor, flip_all},
    {"(x + c) + y = (x + y) + c", Op::Add, either_way<raise_addend>},
    {"constants leave a difference as one addend", Op::Sub, subtract_constant},
    {"(x + y) - y = x", Op::Sub, cancel_addend},
    {"(b == 1) = b", Op::Eq, equal_truth},
    {"(x + c == y) = (x == y - c)", Op::Eq, either_way<equal_offsets>},
    {"(x - y == 0) = (x == y)", Op::Eq, zero_difference},
    {"(zext x == c) = (x == c)", Op::Eq, equal_extended},
    {"comparing a choice of constants", Op::Eq, equal_choice},
    {"(x < 1) = (x == 0)", Op::Ult, below_one},
    {"x < 0 is the sign", Op::Slt, negative},
    {"a choice that is none", Op::Ite, settled_choice},
    {"(~b ? x : y) = (b ? y : x)", Op::Ite, negated_choice},
    {"a choice within a choice on the same condition", Op::Ite, repeated_choice},
    {"a choice of truths is logic", Op::Ite, logical_choice},
    {"neighbouring slices are one", Op::Concat, rejoin_slices},
    {"neighbouring choices on one condition are one", Op::Concat, rejoin_choices},
    {"0 ++ x = zext x", Op::Concat, leading_zeros},
    {"a slice of a slice", Op::Extract, slice_of_slice},
    {"a slice within one part", Op::Extract, slice_of_part},
    {"the low part of a widened product", Op::Extract, narrow_product},
    {"the sign of a value need not be extended twice", Op::SExt, extend_extended},
    {"sext x = zext x if x >= 0", Op::SExt, extend_positive},
});
// NOLINTEND(modernize-use-designated-initializers)

}  // namespace

std::span<const Rule> rules() { return kRules; }

}  // namespace whittle::term
