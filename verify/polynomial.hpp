#pragma once

#include <gmpxx.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace whittle::verify {

using Big = mpz_class;

inline Big power_of_two(unsigned exponent) { return Big(1) << exponent; }
/// The quotient, rounded down.
Big floor_of(const Big& a, const Big& b);

/// A product of atoms, sorted.
using Monomial = std::vector<int>;
/// A sum of monomials with coefficients that are not zero.
using Polynomial = std::map<Monomial, Big>;

struct Range {
  Big low;
  Big high;

  Range meet(const Range& other) const { return {.low = std::max(low, other.low), .high = std::min(high, other.high)}; }
  bool within(const Big& least, const Big& most) const { return low >= least && high <= most; }
};

/// An integer, as a polynomial and as bounds, which are often tighter than the polynomial shows.
struct Integer {
  Polynomial sum;
  Range range;

  bool is_constant() const { return range.low == range.high; }
};

Integer constant(const Big& value);
Integer operator+(Integer a, const Integer& b);
Integer operator*(Integer a, const Big& factor);
inline Integer operator-(Integer a, const Integer& b) { return std::move(a) + (b * Big(-1)); }

/// Each coefficient replaced by its residue nearest to zero.
Polynomial residue(const Polynomial& sum, const Big& modulus);

/// The atoms of polynomials, and what a solver must be told about them.
///
/// The solver sees only linear arithmetic: a product of atoms is a variable of its own, unless all but one of them are
/// 0 or 1. What it proves therefore holds, but what it finds may not.
class Algebra {
 public:
  /// An integer of which only the bounds are known. One key always gives one atom.
  Integer atom(const std::string& key, const Range& range);
  /// 1 if the formula holds, and else 0.
  Integer indicator(const std::string& formula);
  /// A single atom that equals `value`.
  Integer named(const Integer& value);

  Integer product(const Integer& a, const Integer& b);
  /// `value / divisor`, rounded down, in a form that equal quotients tend to share.
  Integer quotient(const Integer& value, const Big& divisor);
  Integer modulo(const Integer& value, const Big& modulus);

  Range range_of(const Polynomial& sum) const;
  /// The same value with tighter bounds, if it is a remainder: `x - 16 * (x / 16)` is from 0 to 15.
  Integer as_remainder(Integer value) const;

  /// In SMT-LIB.
  std::string text(const Polynomial& sum);
  /// A short name for a formula.
  std::string define(const std::string& formula);
  void assume(const std::string& formula) { script_ += "(assert " + formula + ")"; }
  void assume_range(const Integer& value);
  const std::string& script() const { return script_; }

 private:
  struct Atom {
    Range range;
    std::optional<std::pair<Polynomial, Big>> quotient;
  };

  static bool is_bit(const Atom& atom) { return atom.range.within(0, 1); }

  std::string text(const Monomial& monomial);
  Integer quotient_atom(Polynomial sum, Big divisor, const Range& known);

  std::vector<Atom> atoms_;
  std::map<std::string, int> by_key_;
  std::map<std::string, std::string> formulas_;
  std::map<Monomial, std::string> products_;
  std::string script_;
};

}  // namespace whittle::verify
