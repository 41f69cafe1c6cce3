#include "lanes/program.hpp"

#include <map>
#include <optional>
#include <tuple>

#include "support/error.hpp"
#include "term/walk.hpp"

namespace whittle::lanes {
namespace {

using term::Op;
using term::Term;
using Ref = Program::Ref;
using term::Bits;

/// Gives each step a slot that no value which is still to be read has, its own operands included.
void assign_slots(Program& program) {
  const size_t first = program.inputs + program.constants.size();
  std::vector<size_t> last_use(first + program.steps.size());
  for (size_t i = 0; i < program.steps.size(); ++i) {
    for (const Ref operand : program.steps[i].args) last_use[operand] = i;
  }
  for (const Ref output : program.outputs) last_use[output] = SIZE_MAX;
  std::vector<uint32_t> free;
  for (size_t i = 0; i < program.steps.size(); ++i) {
    if (free.empty()) free.push_back(static_cast<uint32_t>(program.slots++));
    program.steps[i].slot = free.back();
    free.pop_back();
    for (const Ref operand : program.steps[i].args) {
      if (operand < first || last_use[operand] != i) continue;
      free.push_back(program.steps[operand - first].slot);
      last_use[operand] = SIZE_MAX;
    }
  }
}

/// Collects steps, sharing equal ones and leaving out those that change nothing.
class Builder {
 public:
  Builder(size_t inputs, unsigned bits) : lane_bits(bits), all(term::ones(bits)), inputs_(inputs), values_(inputs) {}

  Ref constant(Bits bits) { return intern({.word = bits & all, .step = {}}); }
  bool is(Ref ref, Bits word) const { return values_[ref].word == word; }

  Ref op(Code code, Ref a, Ref b = 0, Ref c = 0) {
    using enum Code;
    const bool is_shift = code == Shl || code == Shr || code == Sar;
    if (is_shift) b = operand_of(b, And, lane_bits - 1).value_or(b);
    if (code == And && operand_of(a, Xor, all)) std::swap(a, b);
    if (const auto plain = operand_of(b, Xor, all); plain && code == And) return op(AndNot, a, *plain);
    const bool is_sum = code == Add || code == Or || code == Xor;
    if ((is_sum || is_shift || code == Sub) && is(b, 0)) return a;
    if (is_sum && is(a, 0)) return b;
    if ((code == And || code == Mul || code == MulHigh) && (is(a, 0) || is(b, 0))) return constant(0);
    if ((is_shift && is(a, 0)) || (code == And && is(b, all)) || (code == Select && b == c))
      return code == Select ? b : a;
    return intern({.word = {}, .step = Program::Step{.code = code, .args = {a, b, c}}});
  }

  /// A value with the same low `width` bits, without the masks and extensions that only change higher ones.
  Ref low_bits(Ref ref, unsigned width) {
    using enum Code;
    const std::optional<Program::Step> step = values_[ref].step;
    if (!step) return ref;
    const std::optional<Bits> mask = step->code == And ? values_[step->args[1]].word : std::nullopt;
    const bool keeps_them = mask ? (~*mask & term::ones(width)) == 0 : step->code == Extend && 2 * width <= lane_bits;
    return keeps_them ? step->args[0] : ref;
  }

  Program finish(const std::vector<Ref>& outputs) const {
    std::vector<Ref> order;
    std::vector<bool> needed(values_.size());
    Program program;
    program.inputs = inputs_;
    program.constants = FilledRows(lane_bits);
    for (const Ref& output : outputs) {
      collect(output, needed, order);
      if (&output == outputs.data()) program.first_output_steps = order.size();
    }
    std::vector<Ref> renamed(values_.size());
    Ref next = 0;
    for (Ref ref = 0; ref < values_.size(); ++ref) {
      if (ref >= inputs_ && !(needed[ref] && values_[ref].word)) continue;
      renamed[ref] = next++;
      if (const auto word = values_[ref].word) program.constants.push_back(*word);
    }
    for (const Ref ref : order) {
      renamed[ref] = next++;
      Program::Step& step = program.steps.emplace_back(values_[ref].step.value_or(Program::Step{}));
      for (size_t i = 0; i < step.args.size(); ++i)
        step.args[i] = i < arity(step.code) ? renamed[step.args[i]] : step.args[0];
    }
    for (const Ref output : outputs) program.outputs.push_back(renamed[output]);
    assign_slots(program);
    return program;
  }

  const unsigned lane_bits;
  const Bits all;

 private:
  struct Value {
    std::optional<Bits> word;
    std::optional<Program::Step> step;
  };

  static size_t arity(Code code) {
    if (code == Code::Select) return 3;
    return code == Code::Popcount || code == Code::Clz || code == Code::Extend ? 1 : 2;
  }

  /// `x`, if `ref` is `x code word`.
  std::optional<Ref> operand_of(Ref ref, Code code, Bits word) const {
    const std::optional<Program::Step>& step = values_[ref].step;
    return step && step->code == code && is(step->args[1], word) ? std::optional(step->args[0]) : std::nullopt;
  }

  Ref intern(const Value& value) {
    const Program::Step step = value.step.value_or(Program::Step{});
    const auto [known, is_new] = known_.emplace(std::tuple(value.word, step.code, step.args), values_.size());
    if (is_new) values_.push_back(value);
    return known->second;
  }

  /// Appends the steps that `output` needs and that are not yet in `order`.
  void collect(Ref output, std::vector<bool>& needed, std::vector<Ref>& order) const {
    std::vector<bool> wanted(values_.size());
    wanted[output] = true;
    for (Ref ref = output + 1; ref-- > 0;) {
      const auto& step = values_[ref].step;
      for (size_t i = 0; wanted[ref] && step && i < arity(step->code); ++i) wanted[step->args[i]] = true;
    }
    for (Ref ref = 0; ref <= output; ++ref) {
      if (wanted[ref] && !needed[ref] && values_[ref].step) order.push_back(ref);
      needed[ref] = needed[ref] || wanted[ref];
    }
  }

  size_t inputs_;
  std::vector<Value> values_;
  std::map<std::tuple<std::optional<Bits>, Code, std::array<Ref, 3>>, Ref> known_;
};

/// A value of up to two lanes. Bits above its width are zero.
struct Pair {
  Ref low;
  Ref high;
};

class Lowering : public Builder {
 public:
  using Builder::Builder;

  void bind(const Term& input, Ref ref) { done_[input] = {.low = ref, .high = constant(0)}; }

  Ref lower(const Term& root) {
    for (const Term& part : term::subterms(root)) {
      if (done_.contains(part)) continue;
      const Pair value = lower_one(part);
      done_[part] = part.width() <= lane_bits ? narrow(value.low) : value;
    }
    return done_.at(root).low;
  }

 private:
  using enum Code;

  Pair narrow(Ref low) { return {.low = low, .high = constant(0)}; }
  Pair both(Code code, Pair a, Pair b) { return {.low = op(code, a.low, b.low), .high = op(code, a.high, b.high)}; }
  Pair literal(Bits bits) { return {.low = constant(bits), .high = constant(bits >> (lane_bits - 1) >> 1)}; }
  Pair cut(Pair a, unsigned width) { return both(And, a, literal(term::ones(width))); }
  Ref negated(Ref a) { return op(Sub, constant(0), a); }
  /// The sign-extended value of a term that fits in a lane.
  Ref widened(Ref a, unsigned width) {
    a = low_bits(a, width);
    if (2 * width == lane_bits) return op(Extend, a);
    return op(Sar, op(Shl, a, constant(lane_bits - width)), constant(lane_bits - width));
  }

  Pair left(Pair a, Bits by) {
    if (by == 0) return a;
    if (by >= lane_bits)
      return {.low = constant(0),
              .high = by >= 2 * Bits{lane_bits} ? constant(0) : op(Shl, a.low, constant(by - lane_bits))};
    return {.low = op(Shl, a.low, constant(by)),
            .high = op(Or, op(Shl, a.high, constant(by)), op(Shr, a.low, constant(lane_bits - by)))};
  }

  Pair right(Pair a, Bits by) {
    if (by == 0) return a;
    if (by >= lane_bits)
      return narrow(by >= 2 * Bits{lane_bits} ? constant(0) : op(Shr, a.high, constant(by - lane_bits)));
    return {.low = op(Or, op(Shr, a.low, constant(by)), op(Shl, a.high, constant(lane_bits - by))),
            .high = op(Shr, a.high, constant(by))};
  }

  Pair extended(Pair a, unsigned width) {
    if (width > lane_bits) return {.low = a.low, .high = widened(a.high, width - lane_bits)};
    const Ref low = widened(a.low, width);
    return {.low = low, .high = op(Sar, low, constant(lane_bits - 1))};
  }

  Pair choose(Ref condition, Pair a, Pair b) {
    return {.low = op(Select, condition, a.low, b.low), .high = op(Select, condition, a.high, b.high)};
  }

  Pair lower_one(const Term& t) {
    if (t.is_const()) return literal(t.value());
    if (t.is(Op::Var) || t.is(Op::Apply)) throw Unsupported(fmt::format("'{}' is no input", t.name()));
    if (term::is_floating(t.op())) throw Unsupported("the SIMD kernels have no floats");
    const Pair a = done_.at(t[0]);
    const Pair b = t.args().size() > 1 ? done_.at(t[1]) : a;
    switch (t.op()) {
      case Op::Not: return both(Xor, a, literal(term::ones(t.width())));
      case Op::And: return both(And, a, b);
      case Op::Or: return both(Or, a, b);
      case Op::Xor: return both(Xor, a, b);
      case Op::Ite: return choose(a.low, b, done_.at(t[2]));
      case Op::ZExt: return a;
      case Op::SExt:
        return t[0].width() == 1 ? cut({.low = negated(a.low), .high = negated(a.low)}, t.width())
                                 : cut(extended(a, t[0].width()), t.width());
      case Op::Concat: return both(Or, left(a, t[1].width()), b);
      case Op::Extract:
        return t.value() + t.width() == t[0].width() ? right(a, t.value()) : cut(right(a, t.value()), t.width());
      case Op::Add:
      case Op::Sub:
      case Op::Mul:
        if (t.width() >= lane_bits) return cut(arithmetic(t.op(), a, b), t.width());
        return cut(arithmetic(t.op(), narrow(low_bits(a.low, t.width())), narrow(low_bits(b.low, t.width()))),
                   t.width());
      case Op::MulHigh:
        if (t.width() > lane_bits) throw Unsupported("an operation is too wide for the SIMD kernels");
        return right(arithmetic(Op::Mul, a, b), t.width());
      case Op::Eq:
      case Op::Ult:
      case Op::Slt: return narrow(comparison(t, a, b));
      case Op::Shl:
      case Op::LShr:
      case Op::AShr: return shift(t, a, b);
      default:
        if (t.width() > lane_bits) throw Unsupported("an operation is too wide for the SIMD kernels");
        return cut(narrow(term::is_division(t.op()) ? division(t, a.low, b.low) : bitwise(t, a.low, b.low)), t.width());
    }
  }

  Pair arithmetic(Op kind, Pair a, Pair b) {
    if (kind == Op::Mul) {
      const Ref cross = op(Add, op(Mul, a.low, b.high), op(Mul, a.high, b.low));
      return {.low = op(Mul, a.low, b.low), .high = op(Add, op(MulHigh, a.low, b.low), cross)};
    }
    const Code code = kind == Op::Add ? Add : Sub;
    const Pair plain = both(code, a, b);
    return {.low = plain.low,
            .high = op(code, plain.high, kind == Op::Add ? op(Ult, plain.low, a.low) : op(Ult, a.low, b.low))};
  }

  Ref comparison(const Term& t, Pair a, Pair b) {
    const unsigned width = t[0].width();
    if (t.is(Op::Eq))
      return width > lane_bits ? op(And, op(Eq, a.low, b.low), op(Eq, a.high, b.high)) : op(Eq, a.low, b.low);
    const Code less = t.is(Op::Slt) ? Slt : Ult;
    if (less == Slt) std::tie(a, b) = std::pair(extended(a, width), extended(b, width));
    if (width <= lane_bits) return op(less, a.low, b.low);
    return op(Select, op(Eq, a.high, b.high), op(Ult, a.low, b.low), op(less, a.high, b.high));
  }

  Pair shift(const Term& t, Pair a, Pair amount) {
    const unsigned width = t.width();
    const bool is_signed = t.is(Op::AShr);
    const bool may_overshoot = t[1].facts().max >= width;
    Ref in_range = op(Ult, amount.low, constant(width));
    if (width <= lane_bits) {
      if (is_signed) {
        const Ref by = may_overshoot ? op(Select, in_range, amount.low, constant(width - 1)) : amount.low;
        return cut(narrow(op(Sar, widened(a.low, width), by)), width);
      }
      const Pair moved =
          t.is(Op::Shl) ? cut(narrow(op(Shl, a.low, amount.low)), width) : narrow(op(Shr, a.low, amount.low));
      return may_overshoot ? choose(in_range, moved, literal(0)) : moved;
    }
    // A wide arithmetic shift is a logical one between two complements of a negative value.
    const Ref sign = is_signed ? op(Sar, extended(a, width).high, constant(lane_bits - 1)) : constant(0);
    const Pair flip = cut({.low = sign, .high = sign}, width);
    Pair moved = both(Xor, a, flip);
    const auto by = [&](Bits count) { return t.is(Op::Shl) ? left(moved, count) : right(moved, count); };
    if (t[1].is_const()) return cut(both(Xor, by(t[1].value()), flip), width);
    const Ref rest = op(Xor, amount.low, constant(all));
    const auto spill = [&](Code code, Ref from) { return op(code, op(code, from, constant(1)), rest); };
    moved = t.is(Op::Shl) ? Pair{.low = op(Shl, moved.low, amount.low),
                                 .high = op(Or, op(Shl, moved.high, amount.low), spill(Shr, moved.low))}
                          : Pair{.low = op(Or, op(Shr, moved.low, amount.low), spill(Shl, moved.high)),
                                 .high = op(Shr, moved.high, amount.low)};
    moved = choose(op(And, amount.low, constant(lane_bits)), by(lane_bits), moved);
    if (t[1].facts().max > all) in_range = op(And, in_range, op(Eq, amount.high, constant(0)));
    return cut(both(Xor, may_overshoot ? choose(in_range, moved, literal(0)) : moved, flip), width);
  }

  Ref division(const Term& t, Ref a, Ref b) {
    Ref quotient = op(Div, a, b);
    if (t.is(Op::SDiv) || t.is(Op::SRem)) {
      const auto sign = [&](Ref x) { return op(Sar, widened(x, t.width()), constant(lane_bits - 1)); };
      const auto signed_as = [&](Ref x, Ref negative) { return op(Sub, op(Xor, x, negative), negative); };
      const auto size = [&](Ref x) { return signed_as(widened(x, t.width()), sign(x)); };
      quotient = op(Select, b, signed_as(op(Div, size(a), size(b)), op(Xor, sign(a), sign(b))), constant(all));
    }
    return t.is(Op::UDiv) || t.is(Op::SDiv) ? quotient : op(Sub, a, op(Mul, quotient, b));
  }

  Ref bitwise(const Term& t, Ref a, Ref b) {
    const Ref width = constant(t.width());
    if (t.is(Op::Popcount)) return op(Popcount, a);
    if (t.is(Op::Clz)) return op(Sub, op(Clz, a), constant(lane_bits - t.width()));
    if (t.is(Op::Ctz))
      return op(Sub, constant(lane_bits), op(Clz, cut(narrow(op(AndNot, op(Sub, a, constant(1)), a)), t.width()).low));
    const Ref by = t.width() == lane_bits ? b : op(Sub, b, op(Mul, op(Div, b, width), width));
    return op(Or, op(Shr, a, by), op(Shl, a, op(Sub, width, by)));
  }

  term::TermMap<Pair> done_;
};

}  // namespace

unsigned Program::weight() const {
  unsigned total = 0;
  for (const Step& step : steps) total += weight_of(step.code);
  return total;
}

Program compile(std::span<const Term> inputs, std::span<const Term> outputs, unsigned lane_bits) {
  Lowering lowering(inputs.size(), lane_bits);
  for (Ref i = 0; i < inputs.size(); ++i) {
    if (inputs[i].width() > lane_bits) throw Unsupported("an input is too wide for the SIMD kernels");
    lowering.bind(inputs[i], i);
  }
  std::vector<Ref> results;
  for (const Term& output : outputs) {
    if (output.width() > lane_bits) throw Unsupported("a result is too wide for the SIMD kernels");
    results.push_back(lowering.lower(output));
  }
  return lowering.finish(results);
}

}  // namespace whittle::lanes
