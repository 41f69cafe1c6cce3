#include "term/demand.hpp"

namespace whittle::term {
namespace {

Bits up_to_highest(Bits mask) { return ones(static_cast<unsigned>(std::bit_width(mask))); }

Bits through_shift(const Term& shift, Bits mask) {
  const unsigned width = shift.width();
  if (!shift[1].is_const()) return shift.is(Op::Shl) ? up_to_highest(mask) : mask | -mask;
  const auto by = static_cast<unsigned>(std::min<Bits>(shift[1].value(), width - 1));
  if (shift.is(Op::Shl)) return mask >> by;
  return (mask << by) | (shift.is(Op::AShr) && mask >> (width - 1 - by) != 0 ? sign_bit(width) : 0);
}

}  // namespace

Bits demand_on(const Term& term, size_t operand, Bits mask) {
  switch (term.op()) {
    case Op::Not:
    case Op::Xor:
    case Op::ZExt: return mask;

    case Op::And: return term[1 - operand].is_const() ? mask & term[1 - operand].value() : mask;
    case Op::Or: return term[1 - operand].is_const() ? mask & ~term[1 - operand].value() : mask;
    case Op::Add:
    case Op::Sub:
    case Op::Mul: return up_to_highest(mask);
    case Op::Shl:
    case Op::LShr:
    case Op::AShr: return operand == 0 ? through_shift(term, mask) : ~Bits{0};
    case Op::Ite: return operand == 0 ? 1 : mask;
    case Op::Concat: return operand == 0 ? mask >> term[1].width() : mask;
    case Op::Extract: return mask << term.value();
    case Op::SExt: return mask | (mask >> term[0].width() != 0 ? sign_bit(term[0].width()) : 0);
    default: return ~Bits{0};
  }
}

}  // namespace whittle::term
