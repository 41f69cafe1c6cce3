#include "search/constants/verb.hpp"

namespace whittle::search::derivation {

Word Words::compute(Verb verb, Word a, Word b) const {
  using term::Op;
  const auto bits = static_cast<uint8_t>(width);
  const auto by = [&](Op op) { return cut(term::compute({.op = op, .width = bits, .detail = bits}, a, b, 0)); };
  switch (verb) {
    case Verb::Set: return b;
    case Verb::Add: return by(Op::Add);
    case Verb::SubtractFrom: return cut(b - a);
    case Verb::And: return a & b;
    case Verb::Or: return a | b;
    case Verb::Xor: return a ^ b;
    case Verb::Multiply: return by(Op::Mul);
    case Verb::ShiftRight: return by(Op::LShr);
    case Verb::ShiftSigned: return by(Op::AShr);
    case Verb::Rotate: return by(Op::Rotr);
    case Verb::Below: return by(Op::Ult);
    case Verb::BelowMask: return negated(by(Op::Ult));
    case Verb::Less: return by(Op::Slt);
    case Verb::HighProduct: return by(Op::MulHigh);
    case Verb::HighProductSigned: return cut(by(Op::MulHigh) - (is_negative(a) ? b : 0) - (is_negative(b) ? a : 0));
    case Verb::Divide: return by(Op::UDiv);
    case Verb::DivideSigned: return by(Op::SDiv);
    case Verb::Remainder: return by(Op::URem);
    case Verb::RemainderSigned: return by(Op::SRem);
  }
  return 0;
}

}  // namespace whittle::search::derivation
