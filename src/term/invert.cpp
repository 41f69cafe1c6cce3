#include "term/invert.hpp"

#include "term/walk.hpp"

namespace whittle::term {
namespace {

/// The run of ones at the low end of `mask`: the bits that no carry from an unknown bit can reach.
Term low_run(const Term& mask) { return mask & ~(mask + like(mask, 1)); }
Term spread(const Term& truth, unsigned width) { return sext(truth, width); }
Term magnitude(const Term& x) { return ite(sign_of(x), -x, x); }
Term violates(const Term& known, const Demand& demand) { return nonzero((known ^ demand.value) & demand.mask); }

/// 1 / odd modulo 2^width. Newton's step doubles the number of right bits, and `3 * odd ^ 2` starts with five.
Term reciprocal(const Term& odd) {
  Term result = (odd * like(odd, 3)) ^ like(odd, 2);
  for (unsigned right = 5; right < odd.width(); right *= 2) result = result * (like(odd, 2) - (odd * result));
  return result;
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
    if (term.is(Op::Shl) || term.is(Op::LShr) || term.is(Op::AShr)) {
      // An end bit that no shift would have brought in shows that the amount is zero.
      const Term one = like(term, 1);
      const Term shown = term.is(Op::AShr) ? (value ^ (value << one)) & mask & (mask << one) : value & mask;
      const Term stays = spread(term.is(Op::Shl) ? extract(shown, 0, 1) : sign_of(shown), term.width());
      require(term[1], {like(term, 0), stays});
      require(term[0], {value, mask & stays});
    } else if (term[0] == term[1] && term.is(Op::Mul)) {
      // A square leaves 0 or 1 when divided by 4.
      rule_out(nonzero(value & mask & like(term, 2)));
    } else if (term[0] == term[1] && is_division(term.op())) {
      const bool is_quotient = term.is(Op::UDiv) || term.is(Op::SDiv);
      require(is_quotient ? ite(eq(term[0], 0), like(term, ~Bits{0}), like(term, 1)) : like(term, 0), demand);
    }
  }

  /// A bit of one operand matters where it alone could decide the result, or where the other cannot.
  void through_logic(const Term& term, const Demand& demand) {
    const bool is_and = term.is(Op::And);
    for (const size_t side : {0, 1}) {
      const Term& other = term[1 - side];
      Term neutral = like(other, is_and ? other.facts().ones : other.facts().zeros);
      if (!is_open(other)) neutral = is_and ? other : ~other;
      require(term[side], {demand.value, demand.mask & ((is_and ? demand.value : ~demand.value) | neutral)});
    }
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
    if (whole.is(Op::Mul) && term.value() == term.width() && whole.width() == 2 * term.width()) {
      through_high_product(whole, demand);
    } else {
      require(whole, {zext(demand.value, whole.width()) << low, zext(demand.mask, whole.width()) << low});
    }
  }

  /// The high half of a widened product is no larger than either factor.
  void through_high_product(const Term& product, const Demand& demand) {
    const auto widened = [&](const Term& factor) {
      return (factor.is(Op::ZExt) || factor.is(Op::SExt)) && factor[0].width() == demand.value.width();
    };
    if (!widened(product[0]) || !widened(product[1])) return;
    const bool is_unsigned = product[0].is(Op::ZExt) && product[1].is(Op::ZExt);
    if (product[0] == product[1] && !is_unsigned) rule_out(sign_of(demand.value & demand.mask));
    for (const Term& factor : product.args()) {
      if (is_open(factor)) continue;
      const Term size = factor.is(Op::SExt) ? magnitude(factor[0]) : factor[0];
      rule_out_if_exact(demand, ult(size, is_unsigned ? demand.value : magnitude(demand.value)));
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
      case Op::Mul: {
        const Term twos = unary(Op::Ctz, known);
        rule_out(nonzero(value & low_run(mask) & ~(known | -known)));
        require(open, {(value >> twos) * reciprocal(known >> twos), low_run(mask) >> twos});
        break;
      }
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
