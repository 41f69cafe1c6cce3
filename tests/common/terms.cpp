#include "common/terms.hpp"

#include <fmt/format.h>

namespace whittle::test {

using term::Op;
using term::Term;

Term TermMaker::operand(unsigned width) {
  const std::vector<Term>& made = made_[width];
  if (!made.empty() && !random.one_in(3)) return random.one_in(2) ? made.back() : random.pick(made);
  if (random.one_in(3)) return term::constant(random.edgy(width), width);
  return term::variable(fmt::format("v{}_{}", width, random.below(2)), width);
}

term::Shape TermMaker::shape() {
  for (;;) {
    const auto op = static_cast<Op>(static_cast<size_t>(Op::Not) +
                                    random.below(static_cast<size_t>(Op::Popcount) - static_cast<size_t>(Op::Not) + 1));
    const unsigned width = random.pick(widths_);
    const unsigned other = random.pick(widths_);
    switch (op) {
      case Op::Not:
      case Op::Clz:
      case Op::Ctz:
      case Op::Popcount: return {.op = op, .width = width, .args = {operand(width)}};
      case Op::Eq:
      case Op::Ult:
      case Op::Slt: return {.op = op, .width = 1, .args = {operand(width), operand(width)}};
      case Op::Ite: return {.op = op, .width = width, .args = {operand(1), operand(width), operand(width)}};
      case Op::Concat:
        if (other >= width) continue;
        return {.op = op, .width = width, .args = {operand(width - other), operand(other)}};
      case Op::Extract:
        if (other <= width) continue;
        return {.op = op,
                .width = width,
                .args = {operand(other)},
                .value = random.one_in(2) ? random.below(other / width) * width : random.below(other - width + 1)};
      case Op::ZExt:
      case Op::SExt:
        if (other >= width) continue;
        return {.op = op, .width = width, .args = {operand(other)}};
      default: return {.op = op, .width = width, .args = {operand(width), operand(width)}};
    }
  }
}

Term TermMaker::remember(Term made) {
  if (!made.is_const()) made_[made.width()].push_back(made);
  return made;
}

Term TermMaker::grow(int steps) {
  forget();
  Term last;
  for (int i = 0; i < steps || last.is_const(); ++i) last = remember(term::make(shape()));
  return last;
}

verify::Assignment TermMaker::assignment(const Term& term) {
  verify::Assignment values;
  for (const Term& variable : term::variables(term)) values[variable] = random.edgy(variable.width());
  return values;
}

Term at_point(const verify::Assignment& point, const Term& term, term::Bits value) {
  Term holds = raw(Op::Eq, 1, term, term::like(term, value));
  for (const Term& variable : term::variables(term))
    holds = raw(Op::And, 1, holds, raw(Op::Eq, 1, variable, term::like(variable, point.at(variable))));
  return holds;
}

}  // namespace whittle::test
