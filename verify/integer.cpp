#include "verify/integer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "term/audit.hpp"
#include "term/bdd.hpp"
#include "term/walk.hpp"
#include "verify/polynomial.hpp"

namespace whittle::verify {
namespace {

using term::Op;

Big big(Bits value) { return {static_cast<unsigned long>(value)}; }  // NOLINT(google-runtime-int): GMP's own type.
Range bounds_of(const Term& t) { return {.low = big(t.facts().min), .high = big(t.facts().max)}; }
std::string negation(const std::string& formula) {
  if (formula == "true" || formula == "false") return formula == "true" ? "false" : "true";
  return "(not " + formula + ")";
}

/// The constant `m` for which `whole & part` is `whole & m`, if `part` is `whole >> 16 << 16` or the like, or the
/// complement of that.
std::optional<Bits> mask_for(const Term& part, const Term& whole) {
  if (part.is(Op::Not)) {
    const std::optional<Bits> kept = mask_for(part[0], whole);
    return kept ? std::optional(~*kept & term::ones(whole.width())) : std::nullopt;
  }
  const auto is_move = [](const Term& t) {
    return (t.is(Op::Shl) || t.is(Op::LShr) || t.is(Op::AShr)) && t[1].is_const();
  };
  if (!is_move(part) || !is_move(part[0]) || part[0][0] != whole) return std::nullopt;
  const auto moved = [&](const Term& any) {
    return term::binary(part.op(), term::binary(part[0].op(), any, part[0][1]), part[1]);
  };
  const Term any = term::variable("@whole", whole.width());
  const Term mask = moved(term::like(whole, ~Bits{0}));
  return term::are_always_equal(moved(any), any & mask) ? std::optional(mask.value()) : std::nullopt;
}

class Encoder {
 public:
  /// An integer that equals the term modulo 2^width. Wrap-around costs an atom, so it is put off as long as possible.
  Integer congruent(const Term& t) {
    return remember(congruent_, t, [&] { return translate(t); });
  }

  std::string formula(const Term& t) {
    return remember(formulas_, t, [&] { return translate_truth(t); });
  }

  Query query(const Term& truth) {
    algebra_.assume(formula(truth));
    return {.logic = "QF_LIA", .script = algebra_.script(), .variables = variables_};
  }

 private:
  template <typename Value, typename Make>
  static Value remember(term::TermMap<Value>& table, const Term& t, Make make) {
    if (const auto known = table.find(t); known != table.end()) return known->second;
    Value value = make();
    return table[t] = std::move(value);
  }

  Integer as_unsigned(const Term& t) {
    return remember(unsigned_, t, [&] {
      const Big modulus = power_of_two(t.width());
      Integer value = t.is(Op::SExt) ? congruent(t) + (sign(t) * modulus) : algebra_.modulo(congruent(t), modulus);
      value.range = value.range.meet(bounds_of(t));
      return value;
    });
  }

  /// The sign bit, as a single atom, so that a product with it stays linear.
  Integer sign(const Term& t) {
    if (t.is(Op::SExt) || t.is(Op::AShr)) return sign(t[0]);
    const Big half = power_of_two(t.width() - 1);
    // A value that fits is negative just where it wraps around, and that quotient is the one in `as_unsigned`.
    if (const Integer value = congruent(t); value.range.within(-half, half - 1))
      return algebra_.quotient(value, 2 * half) * Big(-1);
    return algebra_.named(algebra_.quotient(as_unsigned(t), half));
  }

  Integer as_signed(const Term& t) {
    const Big half = power_of_two(t.width() - 1);
    Integer value = congruent(t);
    if (value.range.within(-half, half - 1)) return value;
    value = as_unsigned(t) - (sign(t) * Big(2 * half));
    value.range = value.range.meet({.low = -half, .high = half - 1});
    return value;
  }

  /// Bits `low` to `low + count - 1`.
  Integer field(const Term& t, unsigned low, unsigned count) {
    if (low == t.width() - 1) return sign(t);
    const Integer whole = low + count == t.width() ? as_unsigned(t) : congruent(t);
    return algebra_.modulo(algebra_.quotient(whole, power_of_two(low)), power_of_two(count));
  }

  /// The result of a function that arithmetic cannot express. Equal operands give one atom, so `function` must tell it
  /// from every other function of operands of that width.
  Integer opaque(const std::string& function, std::span<const Term> operands, const Range& range,
                 bool commutes = false) {
    std::vector<std::string> keys;
    for (const Term& operand : operands) keys.push_back(algebra_.text(as_unsigned(operand).sum));
    if (commutes) std::ranges::sort(keys);
    return algebra_.atom(fmt::format("{}:{}({})", function, operands[0].width(), fmt::join(keys, ",")), range);
  }

  /// The term as an uninterpreted function of its operands, named by its operator, width, value and name.
  Integer opaque(const Term& t) {
    return opaque(fmt::format("op{}.{}.{}.{}", static_cast<int>(t.op()), t.width(), t.value(), t.name()), t.args(),
                  bounds_of(t));
  }

  Integer translate(const Term& t) {
    if (t.is_const()) return constant(Big(term::as_signed(t.value(), t.width())));
    switch (t.op()) {
      case Op::Var: {
        Integer value = algebra_.atom(fmt::format("{}:{}:{}", t.name(), t.width(), t.value()), bounds_of(t));
        variables_.emplace_back(algebra_.text(value.sum), t);
        return value;
      }
      case Op::Not: return constant(-1) - congruent(t[0]);
      case Op::Add: return congruent(t[0]) + congruent(t[1]);
      case Op::Sub: return algebra_.as_remainder(congruent(t[0]) - congruent(t[1]));
      case Op::Mul: return algebra_.product(congruent(t[0]), congruent(t[1]));
      case Op::MulHigh:
        return algebra_.quotient(algebra_.product(as_unsigned(t[0]), as_unsigned(t[1])), power_of_two(t.width()));
      case Op::And: return conjunction(t[0], t[1]);
      case Op::Or: return congruent(t[0]) + congruent(t[1]) - conjunction(t[0], t[1]);
      case Op::Xor:
        return algebra_.as_remainder(congruent(t[0]) + congruent(t[1]) - (conjunction(t[0], t[1]) * Big(2)));
      case Op::Ult: return borrow(t[0], t[1]);
      case Op::Eq:
      case Op::Slt: return algebra_.indicator(formula(t));
      case Op::Ite: return is_carry(t) ? carry(t) : choice(t);
      case Op::Concat: return (congruent(t[0]) * power_of_two(t[1].width())) + as_unsigned(t[1]);
      case Op::Extract:
        return t.value() == 0 ? congruent(t[0]) : field(t[0], static_cast<unsigned>(t.value()), t.width());
      case Op::ZExt: return as_unsigned(t[0]);
      case Op::SExt: return as_signed(t[0]);
      case Op::Shl:
      case Op::LShr:
      case Op::AShr:
      case Op::Rotr: return shift(t);
      default: return term::is_division(t.op()) ? division(t) : opaque(t);
    }
  }

  /// `a < b + more`, where `more` is 0 or 1. It is a quotient, so that it cancels against the carries of a multi-word
  /// sum.
  Integer borrow(const Term& a, const Term& b, const Integer& more = constant(0)) {
    return algebra_.quotient(as_unsigned(a) - as_unsigned(b) - more, power_of_two(a.width())) * Big(-1);
  }

  /// Whether a choice is between `a <= b` and `a < b`, as the carry out of an addition with a carry in is.
  static bool is_carry(const Term& choice) {
    const auto is_weaker = [](const Term& weak, const Term& strict) {
      return strict.is(Op::Ult) && weak == ~term::ult(strict[1], strict[0]);
    };
    return is_weaker(choice[1], choice[2]) || is_weaker(choice[2], choice[1]);
  }

  Integer carry(const Term& t) {
    const bool is_weak_if_true = t[2].is(Op::Ult) && t[1] == ~term::ult(t[2][1], t[2][0]);
    const Term& strict = t[is_weak_if_true ? 2 : 1];
    return borrow(strict[0], strict[1], as_unsigned(is_weak_if_true ? t[0] : ~t[0]));
  }

  Integer choice(const Term& t) {
    const Integer then = congruent(t[1]);
    const Integer otherwise = congruent(t[2]);
    const Integer difference = then - otherwise;
    // A carry that only chooses whether to add a constant stays as it is, so that it can cancel.
    const bool adds_constant = difference.sum.size() == 1 && difference.sum.begin()->first.empty();
    Integer result = otherwise + (adds_constant ? as_unsigned(t[0]) * difference.sum.begin()->second
                                                : algebra_.product(algebra_.named(as_unsigned(t[0])), difference));
    result.range = {.low = std::min(then.range.low, otherwise.range.low),
                    .high = std::max(then.range.high, otherwise.range.high)};
    return result;
  }

  Integer conjunction(const Term& a, const Term& b) {
    constexpr int kMostRuns = 4;
    const Bits shared = ~(a.facts().zeros | b.facts().zeros) & term::ones(a.width());
    if (shared == 0) return constant(0);
    if (b.is_const() && std::popcount(shared & ~(shared << 1)) <= kMostRuns) return masked(a, b.value());
    if (a.width() == 1) return algebra_.indicator(formula(a & b));
    for (const auto& [mask, other] : {std::pair(a, b), std::pair(b, a)}) {
      if (const std::optional<Bits> bits = mask_for(mask, other)) return masked(other, *bits);
      // x & ~y = x - (x & y), and a mask of all ones or none is a factor.
      if (mask.is(Op::Not)) return congruent(other) - conjunction(other, mask[0]);
      if (const Integer value = congruent(mask); value.range.within(-1, 0)) {
        return algebra_.product(algebra_.named(value * Big(-1)), congruent(other));
      }
    }
    const std::array operands{a, b};
    Integer both = opaque("and", operands, {.low = 0, .high = big(std::min(a.facts().max, b.facts().max))}, true);
    const std::string x = algebra_.text(as_unsigned(a).sum);
    const std::string y = algebra_.text(as_unsigned(b).sum);
    algebra_.assume(fmt::format("(and (<= {0} {1}) (<= {0} {2}) (<= (+ {1} {2} (- {0})) {3}))", algebra_.text(both.sum),
                                x, y, term::ones(a.width())));
    return both;
  }

  Integer masked(const Term& a, Bits mask) {
    Integer sum = constant(0);
    // Bits that are known to be clear may count as kept, which joins runs.
    for (Bits rest = mask & ~a.facts().zeros; rest != 0;) {
      const auto low = static_cast<unsigned>(std::countr_zero(rest));
      const auto count = static_cast<unsigned>(std::countr_one((mask | a.facts().zeros) >> low));
      sum = sum + (field(a, low, count) * power_of_two(low));
      rest &= ~term::ones(low + count);
    }
    return sum;
  }

  Integer shift(const Term& t) {
    const unsigned width = t.width();
    if (!t[1].is_const()) {
      if (!t.is(Op::Shl)) return opaque(t);
      return algebra_.product(congruent(t[0]),
                              opaque("power of two", t.args().subspan(1), {.low = 0, .high = power_of_two(width - 1)}));
    }
    const auto by = static_cast<unsigned>(t.is(Op::Rotr) ? t[1].value() % width : std::min<Bits>(t[1].value(), width));
    if (t.is(Op::Shl)) return congruent(t[0]) * power_of_two(by);
    if (t.is(Op::AShr))
      return by >= width - 1 ? sign(t[0]) * Big(-1) : algebra_.quotient(as_signed(t[0]), power_of_two(by));
    const Integer moved = by == width ? constant(0) : field(t[0], by, width - by);
    return t.is(Op::LShr) ? moved : moved + (congruent(t[0]) * power_of_two(width - by));
  }

  Integer division(const Term& t) {
    const bool is_signed = t.is(Op::SDiv) || t.is(Op::SRem);
    const bool wants_quotient = t.is(Op::UDiv) || t.is(Op::SDiv);
    const Integer a = is_signed ? as_signed(t[0]) : as_unsigned(t[0]);
    const Integer b = is_signed ? as_signed(t[1]) : as_unsigned(t[1]);
    if (!b.is_constant() || b.range.low == 0) {
      const Integer quotient =
          opaque(is_signed ? "signed quotient" : "quotient", t.args(), {.low = 0, .high = big(term::ones(t.width()))});
      const Integer remainder = a - algebra_.product(quotient, b);
      algebra_.assume(fmt::format(
          "(ite (= {} 0) (= {} {}) {})", algebra_.text(b.sum), algebra_.text(quotient.sum), term::ones(t.width()),
          is_signed ? "true" : fmt::format("(< (- 1) {} {})", algebra_.text(remainder.sum), algebra_.text(b.sum))));
      if (!is_signed)
        algebra_.assume(fmt::format("(= (< {} {}) (= {} 0))", algebra_.text(a.sum), algebra_.text(b.sum),
                                    algebra_.text(quotient.sum)));
      return wants_quotient ? quotient : remainder;
    }
    // Signed division rounds towards zero, so a negative dividend is raised first.
    const Big size = abs(b.range.low);
    const Integer quotient = algebra_.quotient(is_signed ? a + (sign(t[0]) * Big(size - 1)) : a, size);
    if (wants_quotient) return quotient * Big(sgn(b.range.low));
    Integer remainder = a - (quotient * size);
    remainder.range = {.low = is_signed ? Big(1 - size) : Big(0), .high = size - 1};
    return remainder;
  }

  std::string compare(std::string_view relation, const Integer& difference) {
    const bool is_equation = relation == "=";
    if (difference.range.low > 0 || (is_equation ? difference.range.high < 0 : difference.range.low == 0))
      return "false";
    if (is_equation ? difference.is_constant() : difference.range.high < 0) return "true";
    return algebra_.define(fmt::format("({} {} 0)", relation, algebra_.text(difference.sum)));
  }

  /// A word that is read both as signed and as unsigned leaves its sign times the modulus in a sum. Where only that
  /// keeps the coefficients from having a common factor, this gives a congruent sum without it.
  Integer with_common_factor(Integer value, const Big& modulus) const {
    constexpr size_t kMostTerms = 16;
    if (value.sum.size() > kMostTerms) return value;
    for (const auto& [odd_one, coefficient] : value.sum) {
      Big others = 0;
      for (const auto& [monomial, other] : value.sum) others = monomial == odd_one ? others : Big(gcd(others, other));
      if (others == 0 || coefficient % others == 0) continue;
      for (const Big& change : {modulus, Big(-modulus)}) {
        const Polynomial term{{odd_one, change}};
        if ((coefficient + change) % others == 0) return value + Integer{.sum = term, .range = algebra_.range_of(term)};
      }
    }
    return value;
  }

  std::string equation(const Term& a, const Term& b) {
    Big modulus = power_of_two(a.width());
    Integer difference = congruent(a) - congruent(b);
    if (residue(difference.sum, modulus).empty()) return "true";
    difference = with_common_factor(std::move(difference), modulus);
    // Equal multiples of equal values are equal, but only a common factor that is taken out lets the solver see it.
    Big common = 0;
    for (const auto& [monomial, coefficient] : difference.sum) common = gcd(common, coefficient);
    for (auto& [monomial, coefficient] : difference.sum) coefficient /= common;
    difference.range = {.low = floor_of(difference.range.low, common), .high = floor_of(difference.range.high, common)};
    modulus /= gcd(modulus, common);
    return compare(
        "=", difference.range.within(1 - modulus, modulus - 1) ? difference : algebra_.modulo(difference, modulus));
  }

  std::string translate_truth(const Term& t) {
    const auto connect = [&](std::string_view connective) {
      std::vector<std::string> parts;
      for (const Term& arg : t.args()) parts.push_back(formula(arg));
      if (term::is_commutative(t.op())) std::ranges::sort(parts);
      return algebra_.define(fmt::format("({} {})", connective, fmt::join(parts, " ")));
    };
    switch (t.op()) {
      case Op::Not: return negation(formula(t[0]));
      case Op::And: return connect("and");
      case Op::Or: return connect("or");
      case Op::Xor: return connect("xor");
      case Op::Ite: return connect("ite");
      case Op::Eq: return equation(t[0], t[1]);
      case Op::Ult: return compare("<", as_unsigned(t[0]) - as_unsigned(t[1]));
      case Op::Slt: return compare("<", as_signed(t[0]) - as_signed(t[1]));
      default: return compare("=", as_unsigned(t) - constant(1));
    }
  }

  Algebra algebra_;
  term::TermMap<Integer> congruent_;
  term::TermMap<Integer> unsigned_;
  term::TermMap<std::string> formulas_;
  std::vector<std::pair<std::string, Term>> variables_;
};

}  // namespace

Query integer_query(const Term& truth) { return Encoder().query(truth); }

Term merge_equal_subterms(const Term& root) {
  Encoder encoder;
  std::map<std::pair<unsigned, Polynomial>, Term> first;
  const auto representative = [&](const Term& t) {
    const Polynomial sum = residue(encoder.congruent(t).sum, power_of_two(t.width()));
    if (sum.empty()) return term::like(t, 0);
    if (sum.size() == 1 && sum.begin()->first.empty()) {
      const Big& value = sum.begin()->second;
      return term::like(t, value < 0 ? -Big(-value).get_ui() : value.get_ui());
    }
    return first.emplace(std::pair(t.width(), sum), t).first->second;
  };
  term::Substitution merge([&](const Term& t) {
    Term merged = representative(t);
    if (term::Audit::is_on()) term::Audit::record({.by = "equal polynomials", .before = t, .after = merged});
    return merged;
  });
  return merge(root);
}

}  // namespace whittle::verify
