// Division by a constant, after Granlund and Montgomery, "Division by invariant integers using multiplication".

#include "search/constants/subject.hpp"

namespace whittle::search::derivation {
namespace {

using term::DoubleBits;

/// The multipliers `m` for which `x * m >> shift` is `x / divisor` for every `x` up to `most`: the least, and the one
/// with the most zeros at its end. They may be one bit wider than a word.
std::vector<DoubleBits> multipliers(Word divisor, Word most, unsigned shift) {
  const DoubleBits below_power = ~DoubleBits{0} >> ((2 * term::kMaxWidth) - shift);
  const DoubleBits least = (below_power / divisor) + 1;
  const DoubleBits excess = divisor - 1 - (below_power % divisor);
  // The error is worst at the last dividend that leaves the largest remainder.
  const DoubleBits worst = most < divisor ? most : most - ((DoubleBits{most} + 1) % divisor);
  const DoubleBits most_excess = below_power / worst;
  if (excess > most_excess) return {};
  DoubleBits roundest = least + ((most_excess - excess) / divisor);
  while ((roundest & (roundest - 1)) >= least) roundest &= roundest - 1;
  return roundest == least ? std::vector{least} : std::vector{least, roundest};
}

class Divider {
 public:
  Divider(Maker& maker, Value x, Subject::Domain domain) : maker_(maker), words_(maker.words), x_(x), domain_(domain) {}

  Values quotients(Word divisor) {
    const auto twos = static_cast<unsigned>(std::countr_zero(divisor));
    if (divisor >> twos == 1) return {down(x_, twos)};
    const Word most = domain_.is_signed ? words_.all : words_.cut(term::ones(domain_.bits));
    Values found{maker_.apply(Verb::Divide, x_, divisor)};
    add_products(x_, divisor, most, found);
    if (twos > 0) add_products(down(x_, twos), divisor >> twos, most >> twos, found);
    if (most / divisor == 1) append(found, choose_by_interval(maker_, x_, 0, divisor, 0, 1));
    return found;
  }

  Values signed_quotients(Word divisor) {
    const Word size = words_.magnitude(divisor);
    const bool negates = words_.is_negative(divisor);
    Values found{maker_.apply(Verb::DivideSigned, x_, divisor)};
    if (std::has_single_bit(size)) {
      const Value quotient =
          floor(maker_.combine(Verb::Add, x_, bias(size)), static_cast<unsigned>(std::countr_zero(size)));
      found.push_back(maker_.with_immediate(Verb::Multiply, quotient, negates ? words_.all : 1));
      return found;
    }
    // The shifted product rounds down but division rounds towards zero, so add 1 for a negative dividend.
    const auto add = [&](Value rounded) {
      const Value sign = floor(x_, words_.width - 1);
      found.push_back(negates ? maker_.subtract(sign, rounded) : maker_.subtract(rounded, sign));
      if (!negates) found.push_back(maker_.combine(Verb::Add, rounded, down(rounded, words_.width - 1)));
    };
    const Word most = words_.power(domain_.bits - 1);
    each_multiplier(size, most, [&](DoubleBits multiplier, unsigned shift) {
      if (shift < words_.width) {
        if (multiplier > words_.sign / most) return;
        for (const Value product : maker_.times(x_, words_.cut(multiplier))) add(floor(product, shift));
      } else if (multiplier <= words_.all) {
        const Value high = maker_.apply(Verb::HighProductSigned, x_, words_.cut(multiplier));
        add(floor(multiplier < words_.sign ? high : maker_.combine(Verb::Add, high, x_), shift - words_.width));
      }
    });
    return found;
  }

  Values remainders(Word divisor, bool is_signed) {
    Values found{maker_.apply(is_signed ? Verb::RemainderSigned : Verb::Remainder, x_, divisor)};
    if (!std::has_single_bit(divisor)) {
      for (const Value quotient : cheapest(is_signed ? signed_quotients(divisor) : quotients(divisor)))
        append(found,
               maker_.sum_of({{.value = x_, .factor = 1}, {.value = quotient, .factor = words_.negated(divisor)}}));
    } else if (is_signed) {
      const Value biased = maker_.combine(Verb::Add, x_, bias(divisor));
      found.push_back(maker_.subtract(maker_.apply(Verb::And, biased, divisor - 1), bias(divisor)));
      found.push_back(maker_.subtract(x_, maker_.apply(Verb::And, biased, words_.negated(divisor))));
    } else {
      found.push_back(maker_.apply(Verb::And, x_, divisor - 1));
    }
    return found;
  }

  /// Gives `yes` if the divisor divides x, and else `no`. Multiply by the modular inverse of the divisor's odd part,
  /// and rotate right by its trailing zeros: multiples become their quotients, and all other values come out larger.
  Values by_divisibility(Word divisor, bool is_signed, Word yes, Word no) {
    const Factor factor(divisor);
    const Word negatives = is_signed ? words_.sign / divisor : 0;
    const Word count = negatives + ((is_signed ? words_.sign - 1 : words_.all) / divisor) + 1;
    Values found;
    for (const Value product : maker_.times(x_, words_.cut(factor.inverse))) {
      const Value moved = maker_.apply(Verb::Add, product, words_.cut(negatives << factor.twos));
      const Value wrapped = maker_.with_immediate(Verb::Multiply, moved, words_.power(words_.width - factor.twos));
      const Value rotated = cheaper(maker_.with_immediate(Verb::Rotate, moved, factor.twos),
                                    maker_.combine(Verb::Or, down(moved, factor.twos), wrapped));
      append(found, choose_by_interval(maker_, rotated, 0, count, yes, no));
    }
    for (const Value remainder : cheapest(remainders(divisor, is_signed && !std::has_single_bit(divisor))))
      append(found, choose_by_interval(maker_, remainder, 0, 1, yes, no));
    return found;
  }

 private:
  Value down(Value value, unsigned by) { return maker_.with_immediate(Verb::ShiftRight, value, by); }
  Value floor(Value value, unsigned by) { return maker_.with_immediate(Verb::ShiftSigned, value, by); }

  /// `x << 32`, if x is a low half. Where x itself comes from shifting up and down again, that takes one step less.
  Value raised_half(Value x) {
    if (!words_.has_halves() || domain_.is_signed || domain_.bits > kHalf) return nullptr;
    const bool is_lowered = x != nullptr && x->meaning && x->meaning->verb == Verb::ShiftRight &&
                            x->meaning->b == nullptr && x->meaning->immediate == kHalf && x == x_ &&
                            domain_.bits == kHalf;
    return is_lowered ? x->meaning->a : maker_.with_immediate(Verb::Multiply, x, words_.power(kHalf));
  }

  /// One less than a power of two where the dividend is negative, and else zero.
  Value bias(Word power) {
    const auto bits = static_cast<unsigned>(std::countr_zero(power));
    const bool has_copies = bits <= words_.width - domain_.bits + 1;
    return down(has_copies ? x_ : floor(x_, words_.width - 1), words_.width - bits);
  }

  static Values cheapest(Values values) {
    constexpr size_t kKept = 3;
    std::erase(values, nullptr);
    std::ranges::stable_sort(values, {}, [](Value value) { return price_of(value); });
    values.resize(std::min(values.size(), kKept));
    return values;
  }

  /// Visits the multipliers of the smallest shifts that work, first for a low product and then for a multiply-high.
  template <typename Visit>
  void each_multiplier(Word divisor, Word most, Visit visit) {
    constexpr unsigned kShifts = 2;
    const unsigned longest = words_.width + static_cast<unsigned>(std::bit_width(divisor));
    for (const auto& [from, to] : {std::pair(1U, words_.width - 1), std::pair(words_.width, longest)}) {
      for (unsigned shift = from, left = kShifts; shift <= to && left > 0; ++shift) {
        const std::vector<DoubleBits> found = multipliers(divisor, most, shift);
        for (const DoubleBits multiplier : found) {
          if (multiplier % 2 == 1 || left == kShifts) visit(multiplier, shift);
        }
        if (!found.empty()) --left;
      }
    }
  }

  void add_products(Value x, Word divisor, Word most, Values& found) {
    each_multiplier(divisor, most, [&](DoubleBits multiplier, unsigned shift) {
      if (shift < words_.width) {
        if (const Value raised = raised_half(x); raised != nullptr && shift >= kHalf && multiplier <= words_.all)
          found.push_back(down(maker_.apply(Verb::HighProduct, raised, words_.cut(multiplier)), shift - kHalf));
        if (multiplier > words_.all / most) return;
        for (const Value product : maker_.times(x, words_.cut(multiplier))) found.push_back(down(product, shift));
        return;
      }
      if (multiplier >> words_.width > 1) return;
      const Value high = maker_.apply(Verb::HighProduct, x, words_.cut(multiplier));
      if (multiplier <= words_.all) {
        found.push_back(down(high, shift - words_.width));
      } else if (shift > words_.width) {
        // The multiplier's extra top bit adds x to the high product. Compute (x + high) / 2 without overflow.
        const Value half = maker_.combine(Verb::Add, high, down(maker_.subtract(x, high), 1));
        found.push_back(down(half, shift - words_.width - 1));
      }
    });
    // If x + 1 cannot overflow, try (x + 1) * m >> shift with m rounded down, which may be one bit shorter.
    for (unsigned shift = 1; shift < words_.width && most < words_.all; ++shift) {
      const Word multiplier = words_.power(shift) / divisor;
      const Bits deficit = words_.power(shift) % divisor;
      if (DoubleBits{deficit} * (most - (most % divisor) + 1) > words_.power(shift) ||
          multiplier > words_.all / (most + 1))
        continue;
      for (const Value product : maker_.times(maker_.with_immediate(Verb::Add, x, 1), multiplier))
        found.push_back(down(product, shift));
      break;
    }
  }

  Maker& maker_;
  const Words& words_;
  Value x_;
  Subject::Domain domain_;
};

Plan as_quotient_or_remainder(const Subject& subject, bool is_signed) {
  const Words& words = subject.words;
  const Subject::Domain domain = subject.domain;
  const Word most = words.cut(term::ones(domain.bits - (is_signed ? 1 : 0)));
  const bool is_remainder = subject.at(1).y == 1;
  if (most < 2 || (!is_remainder && subject.at(1).y != 0)) return {};
  const auto is_past = [&](Subject::Point point) { return point.y != (is_remainder ? point.x : 0); };
  if (!is_past(subject.at(most))) return {};
  Word divisor = subject.first_where(1, most - 1, is_past);
  if (is_signed && !is_remainder && subject.at(divisor).y != 1) divisor = words.negated(divisor);
  const Verb quotient = is_signed ? Verb::DivideSigned : Verb::Divide;
  const Verb remainder = is_signed ? Verb::RemainderSigned : Verb::Remainder;
  if (!subject.is_of_one([&](Word x) { return words.compute(is_remainder ? remainder : quotient, x, divisor); }))
    return {};
  return [=](Maker& maker, const Values& variables) {
    Divider divider(maker, variables[0], domain);
    if (is_remainder) return divider.remainders(divisor, is_signed);
    return is_signed ? divider.signed_quotients(divisor) : divider.quotients(divisor);
  };
}

/// Recognizes a test of x % d == 0. Bisection cannot find d, so it must be small or among the hints.
Plan as_divisibility(const Subject& subject, bool is_signed) {
  constexpr Word kLongestScan = 1024;
  const Word yes = subject.at(0).y;
  const Word no = subject.at(1).y;
  // A test for zero has this shape too, so one example at least must show a multiple.
  const auto shows_multiple = [&](const Example& example) {
    return subject.result(example) == yes && example.inputs[subject.variables[0]] != 0;
  };
  if (yes == no || !subject.two_results() || std::ranges::none_of(subject.examples, shows_multiple)) return {};
  const auto is_period = [&](Word divisor) {
    const Verb verb = is_signed ? Verb::RemainderSigned : Verb::Remainder;
    return divisor > 1 && divisor < subject.words.sign && subject.at(divisor).y == yes &&
           subject.is_of_one([&](Word x) { return subject.words.compute(verb, x, divisor) == 0 ? yes : no; });
  };
  Word divisor = 2;
  while (divisor < kLongestScan && subject.at(divisor).y != yes) ++divisor;
  if (!is_period(divisor)) {
    const auto hinted = std::ranges::find_if(subject.hints(), is_period);
    if (hinted == subject.hints().end()) return {};
    divisor = *hinted;
  }
  return [=, domain = subject.domain](Maker& maker, const Values& variables) {
    return Divider(maker, variables[0], domain).by_divisibility(divisor, is_signed, yes, no);
  };
}

}  // namespace

Plan as_division(const Subject& subject) {
  if (subject.domain.bits < 2) return {};
  for (const bool is_signed : {false, true}) {
    if (subject.domain.bits < subject.words.width && is_signed != subject.domain.is_signed) continue;
    if (Plan plan = subject.at(0).y == 0 ? as_quotient_or_remainder(subject, is_signed) : Plan()) return plan;
    if (Plan plan = as_divisibility(subject, is_signed)) return plan;
  }
  return {};
}

Plan as_division_on_halves(const Subject& subject) {
  for (const bool is_signed : {false, true}) {
    const Plan plan = subject.gives_half() ? as_division(subject.on_low_halves(is_signed)) : Plan();
    if (!plan) continue;
    return [=](Maker& maker, const Values& variables) {
      const Value x = variables[0];
      return plan(maker, {is_signed ? maker.sign_extended(x) : maker.apply(Verb::And, x, term::ones(kHalf))});
    };
  }
  return {};
}

}  // namespace whittle::search::derivation
