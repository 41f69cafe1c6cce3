#include "verify/polynomial.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace whittle::verify {
namespace {

std::string number(const Big& value) { return value < 0 ? "(- " + Big(-value).get_str() + ")" : value.get_str(); }

void accumulate(Polynomial& sum, const Monomial& monomial, const Big& coefficient) {
  Big& total = sum[monomial];
  total += coefficient;
  if (total == 0) sum.erase(monomial);
}

Range times(const Range& a, const Range& b) {
  const auto [low, high] = std::minmax<Big>({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return {.low = low, .high = high};
}

Range divided(const Range& range, const Big& divisor) {
  return {.low = floor_of(range.low, divisor), .high = floor_of(range.high, divisor)};
}

}  // namespace

Big floor_of(const Big& a, const Big& b) {
  Big result;
  mpz_fdiv_q(result.get_mpz_t(), a.get_mpz_t(), b.get_mpz_t());
  return result;
}

Integer constant(const Big& value) {
  Integer result{.sum = {}, .range = {.low = value, .high = value}};
  accumulate(result.sum, {}, value);
  return result;
}

Integer operator+(Integer a, const Integer& b) {
  for (const auto& [monomial, coefficient] : b.sum) accumulate(a.sum, monomial, coefficient);
  if (a.sum.empty()) return constant(0);
  a.range = {.low = a.range.low + b.range.low, .high = a.range.high + b.range.high};
  return a;
}

Integer operator*(Integer a, const Big& factor) {
  if (factor == 0) return constant(0);
  for (auto& [monomial, coefficient] : a.sum) coefficient *= factor;
  a.range = times(a.range, {.low = factor, .high = factor});
  return a;
}

Polynomial residue(const Polynomial& sum, const Big& modulus) {
  Polynomial result;
  for (const auto& [monomial, coefficient] : sum) {
    accumulate(result, monomial, coefficient - modulus * floor_of(coefficient + (modulus - 1) / 2, modulus));
  }
  return result;
}

Integer Algebra::atom(const std::string& key, const Range& range) {
  if (range.low == range.high) return constant(range.low);
  const auto [found, is_new] = by_key_.emplace(key, static_cast<int>(atoms_.size()));
  Integer result{.sum = {{{found->second}, 1}}, .range = range};
  if (is_new) {
    atoms_.push_back({.range = range, .quotient = {}});
    script_ += fmt::format("(declare-const a{} Int)", found->second);
  }
  Range& known = atoms_[found->second].range;
  if (is_new || !known.within(range.low, range.high)) assume_range(result);
  result.range = known = known.meet(range);
  return result;
}

Integer Algebra::indicator(const std::string& formula) {
  if (formula == "true" || formula == "false") return constant(formula == "true" ? 1 : 0);
  const bool is_new = !by_key_.contains(formula);
  Integer result = atom(formula, {.low = 0, .high = 1});
  if (is_new) assume(fmt::format("(= (= {} 1) {})", text(result.sum), formula));
  return result;
}

Integer Algebra::named(const Integer& value) {
  if (value.is_constant()) return constant(value.range.low);
  const std::string definition = text(value.sum);
  const bool is_new = !by_key_.contains(definition);
  const bool is_atom = value.sum.size() == 1 && value.sum.begin()->first.size() == 1 && value.sum.begin()->second == 1;
  if (is_atom && atoms_[value.sum.begin()->first[0]].range.within(value.range.low, value.range.high)) return value;
  Integer result = atom(definition, value.range);
  if (is_new) assume(fmt::format("(= {} {})", text(result.sum), definition));
  return result;
}

Range Algebra::range_of(const Polynomial& sum) const {
  Range total{.low = 0, .high = 0};
  for (const auto& [monomial, coefficient] : sum) {
    Range part{.low = coefficient, .high = coefficient};
    for (const int factor : monomial) part = times(part, atoms_[factor].range);
    total = {.low = total.low + part.low, .high = total.high + part.high};
  }
  return total;
}

Integer Algebra::as_remainder(Integer value) const {
  for (const auto& [monomial, coefficient] : value.sum) {
    if (monomial.size() != 1) continue;
    const auto& quotient = atoms_[monomial[0]].quotient;
    if (!quotient || coefficient != -quotient->second) continue;
    Polynomial rest = value.sum;
    rest.erase(monomial);
    for (const auto& [part, factor] : quotient->first) accumulate(rest, part, -factor);
    const Range others = range_of(rest);
    value.range = value.range.meet({.low = others.low, .high = others.high + quotient->second - 1});
  }
  return value;
}

Integer Algebra::product(const Integer& a, const Integer& b) {
  constexpr size_t kMostMonomials = 150;
  if (a.is_constant()) return b * a.range.low;
  if (b.is_constant()) return a * b.range.low;
  if (a.sum.size() * b.sum.size() > kMostMonomials) return product(named(a), named(b));
  Integer result{.sum = {}, .range = times(a.range, b.range)};
  for (const auto& [left, left_factor] : a.sum) {
    for (const auto& [right, right_factor] : b.sum) {
      Monomial both;
      std::ranges::merge(left, right, std::back_inserter(both));
      const auto repeats = std::ranges::unique(both, [&](int x, int y) { return x == y && is_bit(atoms_[x]); });
      both.erase(repeats.begin(), repeats.end());
      accumulate(result.sum, both, left_factor * right_factor);
    }
  }
  assume_range(result);
  return result;
}

Integer Algebra::quotient(const Integer& value, const Big& divisor) {
  const Range bounds = divided(value.range.meet(range_of(value.sum)), divisor);
  if (bounds.low == bounds.high) return constant(bounds.low);
  // (d * whole + rest) / d = whole + rest / d
  const Polynomial rest = residue(value.sum, divisor);
  Integer whole{.sum = value.sum, .range = {}};
  for (const auto& [monomial, coefficient] : rest) accumulate(whole.sum, monomial, -coefficient);
  for (auto& [monomial, coefficient] : whole.sum) coefficient /= divisor;
  whole.range = range_of(whole.sum);
  Integer result = whole + quotient_atom(rest, divisor,
                                         {.low = bounds.low - whole.range.high, .high = bounds.high - whole.range.low});
  result.range = result.range.meet(bounds);
  return result;
}

Integer Algebra::quotient_atom(Polynomial sum, Big divisor, const Range& known) {
  const Range range = known.meet(divided(range_of(sum), divisor));
  if (range.low == range.high) return constant(range.low);

  // (g * p + c) / (g * d) = (p + c / g) / d
  Big common = divisor;
  for (const auto& [monomial, coefficient] : sum) common = monomial.empty() ? common : gcd(common, coefficient);
  if (common > 1) {
    Polynomial smaller;
    for (const auto& [monomial, coefficient] : sum) accumulate(smaller, monomial, floor_of(coefficient, common));
    return quotient({.sum = smaller, .range = range_of(smaller)}, divisor / common);
  }

  // (p / e + q) / d = (p + e * q) / (e * d)
  const auto is_inner = [&](const auto& entry) {
    return entry.first.size() == 1 && entry.second == 1 && atoms_[entry.first[0]].quotient;
  };
  if (std::ranges::count_if(sum, is_inner) == 1) {
    const auto inner = std::ranges::find_if(sum, is_inner);
    auto [merged, scale] = atoms_[inner->first[0]].quotient.value_or(std::pair<Polynomial, Big>());
    sum.erase(inner);
    for (const auto& [monomial, coefficient] : sum) accumulate(merged, monomial, coefficient * scale);
    divisor *= scale;
    return quotient({.sum = merged, .range = {.low = range.low * divisor, .high = (range.high + 1) * divisor - 1}},
                    divisor);
  }

  const std::string dividend = text(sum);
  const size_t before = atoms_.size();
  Integer result = atom(fmt::format("{}/{}", dividend, divisor.get_str()), range);
  if (atoms_.size() > before) {
    atoms_.back().quotient = {std::move(sum), divisor};
    assume(fmt::format("(<= 0 (- {} (* {} a{})) {})", dividend, divisor.get_str(), before, number(divisor - 1)));
  }
  return result;
}

Integer Algebra::modulo(const Integer& value, const Big& modulus) {
  Integer result = value - (quotient(value, modulus) * modulus);
  result.range = result.range.meet(range_of(result.sum)).meet({.low = 0, .high = modulus - 1});
  return result;
}

std::string Algebra::text(const Monomial& monomial) {
  if (monomial.size() == 1) return fmt::format("a{}", monomial[0]);
  if (const auto known = products_.find(monomial); known != products_.end()) return known->second;
  Monomial rest = monomial;
  std::string fact;
  const std::string name = fmt::format("p{}", fmt::join(monomial, "_"));
  if (const auto bit = std::ranges::find_if(rest, [&](int factor) { return is_bit(atoms_[factor]); });
      bit != rest.end()) {
    const int chooser = *bit;
    rest.erase(bit);
    fact = fmt::format("(= {} (ite (= a{} 1) {} 0))", name, chooser, text(rest));
  } else {
    const Range range = range_of({{monomial, 1}});
    fact = fmt::format("(and (<= {1} {0} {2}) (=> (or (= 0 a{3})) (= {0} 0)))", name, number(range.low),
                       number(range.high), fmt::join(monomial, ") (= 0 a"));
  }
  script_ += fmt::format("(declare-const {} Int)", name);
  assume(fact);
  return products_[monomial] = name;
}

std::string Algebra::text(const Polynomial& sum) {
  std::vector<std::string> parts;
  for (const auto& [monomial, coefficient] : sum) {
    if (monomial.empty()) {
      parts.push_back(number(coefficient));
    } else {
      parts.push_back(coefficient == 1 ? text(monomial)
                                       : fmt::format("(* {} {})", number(coefficient), text(monomial)));
    }
  }
  if (parts.empty()) return "0";
  return parts.size() == 1 ? parts[0] : fmt::format("(+ {})", fmt::join(parts, " "));
}

std::string Algebra::define(const std::string& formula) {
  const auto [found, is_new] = formulas_.emplace(formula, fmt::format("f{}", formulas_.size()));
  if (is_new) script_ += fmt::format("(declare-const {0} Bool)(assert (= {0} {1}))", found->second, formula);
  return found->second;
}

void Algebra::assume_range(const Integer& value) {
  assume(fmt::format("(<= {} {} {})", number(value.range.low), text(value.sum), number(value.range.high)));
}

}  // namespace whittle::verify
