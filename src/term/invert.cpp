#include "term/invert.hpp"

#include <optional>

#include "term/range.hpp"
#include "term/walk.hpp"

namespace whittle::term {
namespace {

/// The run of ones at the low end of `mask`: the bits that no carry from an unknown bit can reach.
Term low_run(const Term& mask) { return mask & ~(mask + like(mask, 1)); }
Term spread(const Term& truth, unsigned width) { return sext(truth, width); }
Term violates(const Term& known, const Demand& demand) { return nonzero((known ^ demand.value) & demand.mask); }

/// 1 / odd modulo 2^width. Newton's step doubles the number of right bits, and `3 * odd ^ 2` starts with five.
Term reciprocal(const Term& odd) {
  Term result = (odd * like(odd, 3)) ^ like(odd, 2);
  for (unsigned right = 5; right < odd.width(); right *= 2) result = result * (like(odd, 2) - (odd * result));
  return result;
}

bool moves_bits(const Term& term) {
  return term.is(Op::Shl) || term.is(Op::LShr) || term.is(Op::AShr) || term.is(Op::Rotr);
}
bool is_sum(const Term& term) { return term.is(Op::Add) || term.is(Op::Sub); }

/// Bits of a wide sum as a sum of the same bits of its operands, and of the carry into them. The high word of a
/// multiply-accumulate then shows the old high word as an addend.
Term slice_of(const Term& whole, unsigned low, unsigned width) {
  if (!is_sum(whole)) return extract(whole, low, width);
  Term sum = binary(whole.op(), slice_of(whole[0], low, width), slice_of(whole[1], low, width));
  if (low == 0) return sum;
  const Term a = slice_of(whole[0], 0, low);
  const Term b = slice_of(whole[1], 0, low);
  return binary(whole.op(), sum, zext(whole.is(Op::Add) ? ult(a + b, a) : ult(a, b), width));
}

struct Addend {
  Term term;
  bool is_negated = false;
};

void add_addends(const Term& term, bool is_negated, std::vector<Addend>& addends) {
  if (!is_sum(term)) {
    addends.push_back({.term = term, .is_negated = is_negated});
    return;
  }
  add_addends(term[0], is_negated, addends);
  add_addends(term[1], is_negated != term.is(Op::Sub), addends);
}

class Inverter {
 public:
  explicit Inverter(const Term& unknown)
      : unknown_(unknown), result_{.demand = {like(unknown, 0), like(unknown, 0)}, .impossible = truth(false)} {}

  const Inverse& result() const { return result_; }

  void require(const Term& term, const Demand& demand) {
    if (demand.mask.is_zero()) return;
    if (!is_open(term)) {
      rule_out(violates(term, demand));
    } else if (term == unknown_) {
      record(demand);
    } else {
      const Facts& facts = term.facts();
      rule_out(violates(like(term, facts.ones), {demand.value, demand.mask & like(term, facts.zeros | facts.ones)}));
      descend(term, demand);
    }
  }

 private:
  bool is_open(const Term& term) const { return mentions(term, unknown_); }
  void rule_out(const Term& condition) { result_.impossible = result_.impossible | condition; }
  /// Like `rule_out`, but only where every bit is demanded, since bounds say nothing about a partial value.
  void rule_out_if_exact(const Demand& demand, const Term& condition) {
    rule_out(eq(demand.mask, ~Bits{0}) & condition);
  }

  void record(const Demand& demand) {
    Demand& so_far = result_.demand;
    rule_out(violates(so_far.value, {demand.value, demand.mask & so_far.mask}));
    so_far.value = so_far.mask.is_zero() ? demand.value : (so_far.value & so_far.mask) | (demand.value & demand.mask);
    so_far.mask = so_far.mask | demand.mask;
  }

  void descend(const Term& term, const Demand& demand) {
    const auto& [value, mask] = demand;
    switch (term.op()) {
      case Op::Not: require(term[0], {~value, mask}); break;
      case Op::And:
      case Op::Or: through_logic(term, demand); break;
      case Op::Ite: through_choice(term, demand); break;
      case Op::Extract: through_slice(term, demand); break;
      case Op::ZExt:
      case Op::SExt: through_extension(term, demand); break;
      case Op::Concat: {
        const unsigned low = term[1].width();
        require(term[0], {extract(value, low, term[0].width()), extract(mask, low, term[0].width())});
        require(term[1], {extract(value, 0, low), extract(mask, 0, low)});
        break;
      }
      default:
        if (term.args().size() != 2 || is_floating(term.op())) break;
        if (is_open(term[0]) && is_open(term[1])) {
          through_both(term, demand);
        } else {
          through_binary(term, is_open(term[0]) ? 0 : 1, demand);
        }
    }
  }

  /// Handles a term with the unknown in both operands. Little can be inferred, but enough to rule out most goals.
  void through_both(const Term& term, const Demand& demand) {
    const auto& [value, mask] = demand;
    if (is_sum(term)) {
      through_sum(term, demand);
    } else if (term.is(Op::Xor)) {
      for (const size_t side : {0, 1}) through_xorshift(term[side], term[1 - side], demand);
    } else if (term.is(Op::Shl) || term.is(Op::LShr) || term.is(Op::AShr)) {
      // An end bit that no shift would have brought in shows that the amount is zero.
      const Term one = like(term, 1);
      const Term shown = term.is(Op::AShr) ? (value ^ (value << one)) & mask & (mask << one) : value & mask;
      const Term stays = spread(term.is(Op::Shl) ? extract(shown, 0, 1) : sign_of(shown), term.width());
      require(term[1], {like(term, 0), stays});
      require(term[0], {value, mask & stays});
    } else if (term.is(Op::Mul)) {
      // A square leaves 0 or 1 when divided by 4.
      if (term[0] == term[1]) rule_out(nonzero(value & mask & like(term, 2)));
      rule_out_if_exact(demand, ~range_of(term, unknown_).holds(value));
    } else if (term[0] == term[1] && is_division(term.op())) {
      const bool is_quotient = term.is(Op::UDiv) || term.is(Op::SDiv);
      require(is_quotient ? ite(eq(term[0], 0), like(term, ~Bits{0}), like(term, 1)) : like(term, 0), demand);
    }
  }

  /// `x ^ (x >> k)` is undone by repeating it with `k`, `2k`, `4k` and so on. The same holds for a shift to the left.
  void through_xorshift(const Term& plain, const Term& shifted, const Demand& demand) {
    if (!(shifted.is(Op::Shl) || shifted.is(Op::LShr)) || shifted[0] != plain || is_open(shifted[1])) return;
    const Term& amount = shifted[1];
    if (amount.facts().max > ones(amount.width()) / amount.width()) return;
    Term value = demand.value;
    for (unsigned times = 1; times < plain.width(); times *= 2)
      value = value ^ binary(shifted.op(), value, amount * like(amount, times));
    require(plain, {value, spread(eq(demand.mask, ~Bits{0}) & nonzero(amount), plain.width())});
  }

  /// The known `k` for which a term is `base * k`. If `base` is null, it becomes the first part that is no multiple.
  std::optional<Term> factor_of(const Term& term, Term& base) const {
    if (is_sum(term) && is_open(term[0]) && is_open(term[1])) {
      const std::optional<Term> left = factor_of(term[0], base);
      const std::optional<Term> right = factor_of(term[1], base);
      return left && right ? std::optional(binary(term.op(), *left, *right)) : std::nullopt;
    }
    for (size_t side = 0; side < (term.is(Op::Mul) ? 2U : 1U) && (term.is(Op::Mul) || term.is(Op::Shl)); ++side) {
      if (is_open(term[1 - side])) continue;
      const std::optional<Term> inner = factor_of(term[side], base);
      return inner ? std::optional(binary(term.op(), *inner, term[1 - side])) : std::nullopt;
    }
    if (!base) base = term;
    return term == base ? std::optional(like(term, 1)) : std::nullopt;
  }

  /// Handles a sum with the unknown in several addends. If all are multiples of one value, as in `x + (x << 3)`, so is
  /// the sum. Otherwise each must make up for what the others can be, which often settles its high bits.
  void through_sum(const Term& sum, const Demand& demand) {
    std::vector<Addend> addends;
    add_addends(sum, false, addends);
    Term rest = demand.value;
    std::optional<Term> factor = like(sum, 0);
    Term base;
    for (const auto& [term, is_negated] : addends) {
      if (!is_open(term)) rest = is_negated ? rest + term : rest - term;
    }
    std::erase_if(addends, [&](const Addend& addend) { return !is_open(addend.term); });
    for (const auto& [term, is_negated] : addends) {
      const std::optional<Term> own = factor_of(term, base);
      factor = factor && own ? std::optional(is_negated ? *factor - *own : *factor + *own) : std::nullopt;
    }
    if (factor) {
      through_product(base, *factor, {rest, demand.mask});
      return;
    }
    bound_each(addends, rest, eq(demand.mask, ~Bits{0}));
  }

  /// Requires each addend to be in the range that the others leave of `total`, where `holds`.
  void bound_each(std::span<const Addend> addends, const Term& total, const Term& holds) {
    for (const Addend& addend : addends) {
      Range left{.low = total, .span = like(total, 0)};
      for (const Addend& other : addends) {
        const Range range = range_of(other.term, unknown_);
        if (&other != &addend) left = left + (other.is_negated ? range : -range);
      }
      require_range(addend.term, addend.is_negated ? -left : left, holds);
    }
  }

  /// Requires a term to be in a range, where `holds`.
  void require_range(const Term& term, const Range& range, const Term& holds) {
    if (range.is_everything()) return;
    const Range own = range_of(term, unknown_);
    if (!own.is_everything()) rule_out(holds & ~own.holds(range.low) & ~range.holds(own.low));
    const Term high = range.low + range.span;
    const Term common = ~(like(term, ~Bits{0}) >> unary(Op::Clz, range.low ^ high));
    if (term == unknown_) record({range.low, common & spread(holds & ~ult(high, range.low), term.width())});
  }

  void through_product(const Term& open, const Term& known, const Demand& demand) {
    const Term twos = unary(Op::Ctz, known);
    const Term mask = low_run(demand.mask);
    rule_out(nonzero(demand.value & mask & ~(known | -known)));
    require(open, {(demand.value >> twos) * reciprocal(known >> twos), mask >> twos});
  }

  /// The bits of a term that are settled if the unknown has those of `assumed`. Other bits of the value are zero.
  Demand settled_bits(const Term& term, const Demand& assumed) const {
    if (!is_open(term)) return exactly(term);
    if (term == unknown_) return {assumed.value & assumed.mask, assumed.mask};
    const auto of = [&](size_t operand) { return settled_bits(term[operand], assumed); };
    if (term.is(Op::Not)) {
      const auto [value, mask] = of(0);
      return {~value & mask, mask};
    }
    if (term.is(Op::And) || term.is(Op::Or)) {
      const std::array sides{of(0), of(1)};
      const Term set = binary(term.op(), sides[0].value, sides[1].value);
      const Term clear =
          binary(term.is(Op::And) ? Op::Or : Op::And, ~sides[0].value & sides[0].mask, ~sides[1].value & sides[1].mask);
      return {set, set | clear};
    }
    if (moves_bits(term) && !is_open(term[1])) {
      const auto [value, mask] = of(0);
      return {binary(term.op(), value, term[1]), ~binary(term.op(), ~mask, term[1])};
    }
    return {like(term, term.facts().ones), like(term, term.facts().ones | term.facts().zeros)};
  }

  /// A bit of one operand matters where it alone could decide the result, or where the other cannot.
  void through_logic(const Term& term, const Demand& demand) {
    const bool is_and = term.is(Op::And);
    for (const size_t side : {0, 1}) {
      const auto [value, mask] = settled_bits(term[1 - side], {like(unknown_, 0), like(unknown_, 0)});
      const Term neutral = is_and ? value : ~value & mask;
      require(term[side], {demand.value, demand.mask & ((is_and ? demand.value : ~demand.value) | neutral)});
    }
    if (!is_open(term[0]) || !is_open(term[1])) return;
    // In `x & (x >> 1)`, the bits that x must have for the ones of the result may force ones elsewhere too.
    const auto [value, mask] = settled_bits(term, result_.demand);
    rule_out(violates(value, {demand.value, demand.mask & mask}));
  }

  /// An arm must meet the demand where the condition picks it, and where the other arm cannot.
  void through_choice(const Term& term, const Demand& demand) {
    const Term& condition = term[0];
    const auto forced = [&](size_t arm) {
      if (!is_open(condition)) return arm == 1 ? condition : ~condition;
      return is_open(term[3 - arm]) ? truth(false) : violates(term[3 - arm], demand);
    };
    for (const size_t arm : {1, 2}) require(term[arm], {demand.value, demand.mask & spread(forced(arm), term.width())});
    if (is_open(condition)) require(condition, {forced(1), forced(1) | forced(2)});
  }

  void through_slice(const Term& term, const Demand& demand) {
    const Term& whole = term[0];
    const Term low = like(whole, term.value());
    if (is_sum(whole) && term.width() > 1) {
      require(slice_of(whole, static_cast<unsigned>(term.value()), term.width()), demand);
    } else if (whole.is(Op::Mul) && term.value() > 0) {
      rule_out_if_exact(demand, ~range_of(term, unknown_).holds(demand.value));
    } else {
      require(whole, {zext(demand.value, whole.width()) << low, zext(demand.mask, whole.width()) << low});
    }
  }

  void through_extension(const Term& term, const Demand& demand) {
    const unsigned width = term[0].width();
    if (term.is(Op::SExt)) {
      const Term copies = demand.mask & like(term, ~ones(width - 1));
      const Term set = nonzero(demand.value & copies);
      rule_out(set & nonzero(~demand.value & copies));
      const Term sign = constant(sign_bit(width), width);
      require(term[0], {(extract(demand.value, 0, width) & ~sign) | (spread(set, width) & sign),
                        extract(demand.mask, 0, width) | (spread(nonzero(copies), width) & sign)});
    } else {
      require(term[0], {extract(demand.value, 0, width), extract(demand.mask, 0, width)});
    }
  }

  void through_binary(const Term& term, size_t side, const Demand& demand) {
    const Term& open = term[side];
    const Term& known = term[1 - side];
    const auto& [value, mask] = demand;
    switch (term.op()) {
      case Op::Xor: require(open, {value ^ known, mask}); break;
      case Op::Add: require(open, {value - known, low_run(mask)}); break;
      case Op::Sub: require(open, {side == 0 ? value + known : known - value, low_run(mask)}); break;
      case Op::Mul: through_product(open, known, demand); break;
      case Op::MulHigh: rule_out_if_exact(demand, ~range_of(term, unknown_).holds(value)); break;
      case Op::Eq: require(open, {known, spread(mask & value, open.width())}); break;
      case Op::Ult: rule_out(mask & value & eq(known, side == 0 ? 0 : ~Bits{0})); break;
      case Op::Shl:
      case Op::LShr:
      case Op::AShr:
      case Op::Rotr: side == 0 ? through_shifted(term, demand) : bound_shift(term, demand); break;
      default:
        if (is_division(term.op())) bound_division(term, side, demand);
    }
  }

  void through_shifted(const Term& term, const Demand& demand) {
    const Term& amount = term[1];
    const auto& [value, mask] = demand;
    const Term all = like(term, ~Bits{0});
    if (term.is(Op::Shl)) {
      rule_out(nonzero(value & mask & ~(all << amount)));
      require(term[0], {value >> amount, mask >> amount});
    } else if (term.is(Op::Rotr)) {
      const Term width = like(term, term.width());
      const Term back = width - binary(Op::URem, amount, width);
      require(term[0], {binary(Op::Rotr, value, back), binary(Op::Rotr, mask, back)});
    } else {
      if (term.is(Op::LShr)) rule_out(nonzero(value & mask & ~(all >> amount)));
      if (term.is(Op::AShr)) rule_out_if_exact(demand, ~eq(ashr(value << amount, amount), value) & nonzero(~value));
      require(term[0], {value << amount, mask << amount});
    }
  }

  /// With the amount unknown, the zeros at one end tell how far the known operand must have moved.
  void bound_shift(const Term& term, const Demand& demand) {
    if (term.is(Op::Rotr)) {
      rule_out_if_exact(demand, ~eq(unary(Op::Popcount, term[0]), unary(Op::Popcount, demand.value)));
      return;
    }
    const Term flip = term.is(Op::AShr) ? spread(sign_of(term[0]), term.width()) : like(term, 0);
    const Term from = term[0] ^ flip;
    const Term to = demand.value ^ flip;
    const Op count = term.is(Op::Shl) ? Op::Ctz : Op::Clz;
    const Term amount = unary(count, to) - unary(count, from);
    rule_out_if_exact(demand, ~eq(binary(term.is(Op::Shl) ? Op::Shl : Op::LShr, from, amount), to));
    require(term[1], {amount, spread(eq(demand.mask, ~Bits{0}) & nonzero(to), term.width())});
  }

  void bound_division(const Term& term, size_t side, const Demand& demand) {
    const bool is_signed = term.is(Op::SDiv) || term.is(Op::SRem);
    const Term result = is_signed ? magnitude(demand.value) : demand.value;
    const Term known = is_signed ? magnitude(term[1 - side]) : term[1 - side];
    if (term.is(Op::URem) || term.is(Op::SRem)) {
      rule_out_if_exact(demand, side == 0 ? nonzero(known) & ~ult(result, known) : ult(known, result));
    } else if (side == 0) {
      rule_out_if_exact(demand, ult(binary(Op::UDiv, like(known, ~Bits{0}), known), result));
      rule_out(eq(known, 0) & nonzero(~demand.value & demand.mask));
    } else {
      rule_out_if_exact(demand, ult(known, result) & nonzero(~demand.value));
    }
  }

  Term unknown_;
  Inverse result_;
};

}  // namespace

Inverse invert(const Term& term, const Term& unknown, const Demand& demand) {
  Inverter inverter(unknown);
  inverter.require(term, demand);
  return inverter.result();
}

Inverse either(const Inverse& a, const Inverse& b) {
  const Term common = a.demand.mask & b.demand.mask & ~(a.demand.value ^ b.demand.value);
  return {.demand = {ite(a.impossible, b.demand.value, a.demand.value),
                     ite(a.impossible, b.demand.mask, ite(b.impossible, a.demand.mask, common))},
          .impossible = a.impossible & b.impossible};
}

}  // namespace whittle::term
