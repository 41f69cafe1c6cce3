// The theory has one NaN and no exceptions, so signalling NaNs are told by their bits, and each flag is worked out from
// other roundings of the same operation.

#include "verify/floats.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "term/floats.hpp"
#include "verify/bitvector.hpp"

namespace whittle::verify {
namespace {

using term::FloatFormat;
using term::FloatFunction;
using term::Rounding;
using Text = std::string;

Text bit(const Text& formula) { return fmt::format("(ite {} #b1 #b0)", formula); }
Text magnitude(const Text& bits, FloatFormat format) {
  return fmt::format("((_ extract {} 0) {})", format.width() - 2, bits);
}
Text sign(const Text& bits, FloatFormat format) {
  return fmt::format("((_ extract {0} {0}) {1})", format.width() - 1, bits);
}
Text to(FloatFormat format) { return fmt::format("(_ to_fp {} {})", format.exponent, format.precision); }
Text number(const Text& bits, FloatFormat format) { return fmt::format("({} {})", to(format), bits); }
std::string_view name_of(Rounding rounding) {
  return std::to_array<std::string_view>({"RNE", "RTZ", "RTN", "RTP", "RNA"}).at(static_cast<size_t>(rounding));
}

class Exact {
 public:
  Exact(const Term& t, std::span<const Text> operands, std::string_view rounding)
      : operation_(term::FloatOperation::of(t.value())),
        from_(operation_.operand_format()),
        to_(operation_.result_format()),
        bits_(operands),
        rounding_(rounding.empty() ? name_of(operation_.rounding) : rounding) {}

  Text value() const {
    if (is(FloatFunction::ToInteger)) {
      return fmt::format("(ite {} ((_ fp.to_sbv 64) {} {}) {})", fits_integer(), rounding_, operand(0),
                         literal(0, term::kMaxWidth));
    }
    return fmt::format("(let ((r {})) (ite (fp.isNaN r) {} (fp.to_ieee_bv r)))", result(rounding_, to_),
                       literal(to_.nan(), to_.width()));
  }

  Text flags() const {
    if (is(FloatFunction::ToInteger)) {
      const Text is_whole = fmt::format("(fp.eq {0} (fp.roundToIntegral RTZ {0}))", operand(0));
      return fmt::format("(ite {} (ite {} #b00000 #b00001) #b10000)", fits_integer(), is_whole);
    }
    // The result as it would be without bounds on the exponent, which is what overflow and tininess are judged by.
    const FloatFormat unbounded{.exponent = std::max(from_.exponent, to_.exponent) + 2, .precision = to_.precision};
    const Text size = fmt::format("(fp.abs {})", result(rounding_, unbounded));
    const bool is_bounded = is(FloatFunction::Root) || is(FloatFunction::FromInteger) || to_.width() > from_.width();
    const Text overflows =
        is_bounded ? "false" : fmt::format("(and inexact (fp.geq {} {}))", size, limit(to_.bias() + 1, unbounded));
    // A tiny sum is exact.
    const Text underflows = is_bounded || is(FloatFunction::Add)
                                ? "false"
                                : fmt::format("(and inexact (fp.lt {} {}))", size, limit(1 - to_.bias(), unbounded));
    return fmt::format("(let ((inexact (fp.lt {} {}))) (concat {} {} {} {} {}))", result("RTN", to_),
                       result("RTP", to_), bit(is_invalid()), bit(divides_by_zero()), bit(overflows), bit(underflows),
                       bit("inexact"));
  }

 private:
  bool is(FloatFunction function) const { return operation_.function == function; }
  Text operand(size_t index) const { return number(bits_[index], from_); }

  /// A power of two.
  static Text limit(int exponent, FloatFormat format) {
    return fmt::format("(fp #b0 {} {})", literal(static_cast<Bits>(int64_t{exponent} + format.bias()), format.exponent),
                       literal(0, format.precision - 1));
  }

  Text fits_integer() const {
    return fmt::format("(fp.lt (fp.abs {}) {})", operand(0), limit(term::kMaxWidth - 1, from_));
  }

  /// An operand in a format that holds it exactly.
  Text operand(size_t index, FloatFormat format) const {
    return format.width() == from_.width() ? operand(index) : fmt::format("({} RNE {})", to(format), operand(index));
  }

  Text result(std::string_view rounding, FloatFormat format) const {
    if (is(FloatFunction::FromInteger)) return fmt::format("({} {} {})", to(format), rounding, bits_[0]);
    if (is(FloatFunction::Resize)) return fmt::format("({} {} {})", to(format), rounding, operand(0));
    if (is(FloatFunction::Fused)) return fmt::format("({} {} {})", to(format), rounding, fused(rounding));
    constexpr std::array<std::string_view, 4> kNames{"add", "mul", "div", "sqrt"};
    Text text = fmt::format("(fp.{} {}", kNames.at(static_cast<size_t>(operation_.function)), rounding);
    for (size_t i = 0; i < bits_.size(); ++i) text += ' ' + operand(i, format);
    return text + ')';
  }

  /// Z3 4.8.12's `fp.fma` rounds some sums wrongly. So the product is taken in a format that holds it, and an inexact
  /// sum goes to its odd neighbour there, from which it rounds as the exact sum would.
  Text fused(std::string_view rounding) const {
    const FloatFormat wide{.exponent = from_.exponent + 2, .precision = 2 * from_.precision};
    return fmt::format(
        "(let ((p (fp.mul RTZ {0} {1}))) (let ((down (fp.add RTN p {2})) (up (fp.add RTP p {2}))) "
        "(ite (ite (fp.lt down up) (= ((_ extract 0 0) (fp.to_ieee_bv down)) #b1) (= {3} RTN)) down up)))",
        operand(0, wide), operand(1, wide), operand(2, wide), rounding);
  }

  Text is_invalid() const {
    if (is(FloatFunction::FromInteger)) return "false";
    Text signals;
    Text has_nan;
    for (size_t i = 0; i < bits_.size(); ++i) {
      signals += fmt::format(" (and (fp.isNaN {}) (bvult {} {}))", operand(i), magnitude(bits_[i], from_),
                             literal(from_.nan(), from_.width() - 1));
      has_nan += fmt::format(" (fp.isNaN {})", operand(i));
    }
    for (size_t i = 0; i < 2 && is(FloatFunction::Fused); ++i)
      signals += fmt::format(" (and (fp.isZero {}) (fp.isInfinite {}))", operand(i), operand(1 - i));
    return fmt::format("(or{} (and (fp.isNaN {}) (not (or false{}))))", signals, result("RTP", to_), has_nan);
  }

  Text divides_by_zero() const {
    if (!is(FloatFunction::Divide)) return "false";
    return fmt::format("(and (or (fp.isNormal {0}) (fp.isSubnormal {0})) (fp.isZero {1}))", operand(0), operand(1));
  }

  term::FloatOperation operation_;
  FloatFormat from_;
  FloatFormat to_;
  std::span<const Text> bits_;
  std::string_view rounding_;
};

}  // namespace

std::string exact_float(const Term& operation, std::span<const std::string> operands, std::string_view rounding) {
  const Exact exact(operation, operands, rounding);
  return operation.is(term::Op::Float) ? exact.value() : exact.flags();
}

AbstractFloat abstract_float(const Term& operation, std::span<const std::string> operands) {
  const term::FloatOperation known = term::FloatOperation::of(operation.value());
  const FloatFormat format = known.operand_format();
  std::vector<Text> arguments(operands.begin(), operands.end());
  if (arguments.size() > 1) {
    const bool has_factors = known.function != FloatFunction::Add;
    const Text a = has_factors ? magnitude(operands[0], format) : operands[0];
    const Text b = has_factors ? magnitude(operands[1], format) : operands[1];
    const Text swaps = known.function == FloatFunction::Divide ? "false" : fmt::format("(bvult {} {})", b, a);
    arguments[0] = fmt::format("(ite {} {} {})", swaps, b, a);
    arguments[1] = fmt::format("(ite {} {} {})", swaps, a, b);
    if (has_factors) {
      arguments[0] =
          fmt::format("(concat (bvxor {} {}) {})", sign(operands[0], format), sign(operands[1], format), arguments[0]);
      arguments[1] = fmt::format("(concat #b0 {})", arguments[1]);
    }
  }
  const Text name = fmt::format("{}{}", operation.is(term::Op::Float) ? "float" : "flags", operation.value());
  const std::vector<Text> sorts(arguments.size(), fmt::format("(_ BitVec {})", operation[0].width()));
  return {
      .declaration = fmt::format("(declare-fun {} ({}) (_ BitVec {}))", name, fmt::join(sorts, " "), operation.width()),
      .value = fmt::format("({} {})", name, fmt::join(arguments, " "))};
}

}  // namespace whittle::verify
