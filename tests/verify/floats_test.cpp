#include "term/floats.hpp"

#include "common/terms.hpp"
#include "common/test.hpp"
#include "verify/bitvector.hpp"
#include "verify/integer.hpp"
#include "verify/prover.hpp"
#include "verify/trial.hpp"

namespace whittle::test {
namespace {

using term::Bits;
using term::FloatFunction;
using term::FloatOperation;
using term::Op;
using term::Term;
using verify::Reply;

std::array<Term, 3> operands_of(FloatOperation operation) {
  const unsigned width = operation.function == FloatFunction::FromInteger ? 64 : operation.operand_format().width();
  std::array<Term, 3> operands;
  for (size_t i = 0; i < term::arity_of(operation.function); ++i)
    operands[i] = term::variable(fmt::format("x{}", i), width);
  return operands;
}

/// Operands whose results often lie at the ends of the range, cancel, or tie.
verify::Assignment point_for(FloatOperation operation, term::Random& random) {
  const term::FloatFormat format = operation.operand_format();
  const auto bias = static_cast<Bits>(format.bias());
  const std::array<Bits, 9> landmarks{0, 0, bias, bias, 2 * bias, bias + 31, bias + 62, bias - 126, bias + 127};
  verify::Assignment point;
  for (const Term& operand : operands_of(operation)) {
    if (!operand) break;
    const Bits spread = random.one_in(3) ? format.precision + 2 : 2;
    const Bits near = random.pick(landmarks) + random.below((2 * spread) + 1) - spread;
    const Bits exponent = (random.one_in(4) ? random.edgy(format.exponent) : near) & term::ones(format.exponent);
    const Bits sign = random.one_in(2) ? term::sign_bit(format.width()) : 0;
    point[operand] = operation.function == FloatFunction::FromInteger
                         ? random.edgy(64)
                         : sign | (exponent * format.smallest_normal()) | random.edgy(format.precision - 1);
  }
  if (operation.function == FloatFunction::Fused && random.one_in(2)) {
    const auto [a, b, c] = operands_of(operation);
    const Term product =
        term::floating(Op::Float, {.function = FloatFunction::Multiply, .is_double = operation.is_double}, {a, b});
    const Bits reach = Bits{3} * format.precision;
    const Bits scaled = random.one_in(2) ? 0 : (random.below(2 * reach) - reach) * format.smallest_normal();
    const Bits flip = random.one_in(4) ? 0 : term::sign_bit(format.width());
    point[c] = ((verify::value_of(product, point) ^ flip) + scaled + random.below(3) - 1) & term::ones(format.width());
  }
  return point;
}

/// At this point, the solver must allow no other result and flags than those that the simulator computes.
void check_theory(verify::Solver& solver, FloatOperation operation, const verify::Assignment& point) {
  const std::array<Term, 3> operands = operands_of(operation);
  Term differs = term::truth(false);
  for (const Op op : {Op::Float, Op::FloatFlags}) {
    const Term result = term::floating(op, operation, operands);
    differs = differs | ~term::eq(result, verify::value_of(result, point));
  }
  std::vector<Bits> values(point.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = point.at(operands[i]);
  INFO(fmt::format("operation {:#o} on {:#x}", operation.code(), fmt::join(values, ", ")));
  CHECK(solver.check(verify::bitvector_query(at_point(point, differs, 1)), UINT32_MAX, {}).kind ==
        Reply::Kind::Unsatisfiable);
}

Outcome verify_floats(const std::string& a, const std::string& b) {
  const ScratchFolder scratch;
  const isa::Target& machine = target("rv32gc");
  return whittle({"verify", scratch.write("a.s", function_text(machine, a + "; ret")),
                  scratch.write("b.s", function_text(machine, b + "; ret")), "-t", machine.name, "--live-out", "fa0",
                  "--effort", "60000"});
}

}  // namespace

TEST_CASE("the theory of floats gives each operation's bits and flags") {
  const auto function = static_cast<FloatFunction>(GENERATE(range(0, 8)));
  const bool is_double = GENERATE(false, true);
  term::Random random(static_cast<uint64_t>(function));
  verify::Solver solver;
  for (unsigned i = 0; i < term::kRoundings * scale(); ++i) {
    const FloatOperation operation{
        .function = function, .rounding = static_cast<term::Rounding>(i % term::kRoundings), .is_double = is_double};
    const verify::Assignment point = point_for(operation, random);
    check_theory(solver, operation, point);
  }
}

TEST_CASE("the theory of floats at the corners of the flags") {
  using enum FloatFunction;
  using enum term::Rounding;
  constexpr Bits kTiny = term::kUnderflow | term::kInexact;
  constexpr Bits kHuge = term::kOverflow | term::kInexact;
  const auto [function, rounding, a, b, c, value, flags] =
      GENERATE_COPY(table<FloatFunction, term::Rounding, Bits, Bits, Bits, Bits, Bits>({
          // Both round to the least normal number, but only the first would do so with an unbounded exponent.
          {Multiply, NearestEven, 0x007fffff, 0x3f800001, 0, 0x00800000, term::kInexact},
          {Multiply, NearestEven, 0x00800000, 0x3f7fffff, 0, 0x00800000, kTiny},
          {Multiply, NearestEven, 0x00800000, 0x3f000000, 0, 0x00400000, 0},
          {Multiply, NearestAway, 0x80000001, 0x3f000000, 0, 0x80000001, kTiny},
          {Add, TowardZero, 0x7f7fffff, 0x73000000, 0, 0x7f7fffff, term::kInexact},
          {Add, TowardZero, 0x7f7fffff, 0x73800000, 0, 0x7f7fffff, kHuge},
          {Add, NearestEven, 0x7f7fffff, 0x73000000, 0, 0x7f800000, kHuge},
          {Add, Down, 0x3f800000, 0xbf800000, 0, 0x80000000, 0},
          {Add, Up, 0x7f800001, 0, 0, 0x7fc00000, term::kInvalid},
          {Add, Up, 0xffc00001, 0, 0, 0x7fc00000, 0},
          {Divide, Up, 0x80000001, 0, 0, 0xff800000, term::kDivideByZero},
          {Divide, Up, 0x7f800000, 0, 0, 0x7f800000, 0},
          {Root, Up, 0x80000000, 0, 0, 0x80000000, 0},
          {Fused, Up, 0x7f800000, 0, 0x7fc00000, 0x7fc00000, term::kInvalid},
          {Fused, NearestEven, 0x7f7fffff, 0x40000000, 0xff7fffff, 0x7f7fffff, 0},
          // The sum carries, and only its very last bit keeps it from being a tie, or from being exact.
          {Fused, NearestEven, 0x3fffffff, 0x3fffffff, 0x3f800006, 0x40a00001, term::kInexact},
          {Fused, Up, 0x3fffffff, 0x3fffffff, 0x3f800004, 0x40a00001, term::kInexact},
          // Z3 4.8.12's own fused operation gets this one wrong.
          {Fused, Up, 0x3fd00000, 0x3ff00001, 0x3f7bffe5, 0x4080fffe, term::kInexact},
          {ToInteger, NearestAway, 0xbf000000, 0, 0, ~Bits{0}, term::kInexact},
          {ToInteger, Up, 0xdf000000, 0, 0, 0, term::kInvalid},
          {FromInteger, Up, term::sign_bit(64), 0, 0, 0xdf000000, 0},
      }));
  const FloatOperation operation{.function = function, .rounding = rounding};
  const std::array<Term, 3> operands = operands_of(operation);
  verify::Assignment point;
  for (size_t i = 0; i < term::arity_of(function); ++i) point[operands[i]] = std::array{a, b, c}[i];
  CHECK(verify::value_of(term::floating(Op::Float, operation, operands), point) == value);
  CHECK(verify::value_of(term::floating(Op::FloatFlags, operation, operands), point) == flags);
  verify::Solver solver;
  check_theory(solver, operation, point);
}

TEST_CASE("no abstraction confuses float operations") {
  term::Random random(3);
  verify::Solver solver;
  const auto any_operation = [&] {
    return FloatOperation{.function = static_cast<FloatFunction>(random.below(5)),
                          .rounding = static_cast<term::Rounding>(random.below(2))};
  };
  const auto any_result = [&](Op op, FloatOperation operation) {
    std::array<Term, 3> operands = operands_of(operation);
    if (operands[1] && random.one_in(2)) std::swap(operands[0], operands[1]);
    for (Term& operand : operands) {
      if (operand && random.one_in(3)) operand = operand ^ term::like(operand, term::sign_bit(32));
    }
    return term::floating(op, operation, operands);
  };
  int differences = 0;
  for (int i = 0; i < 150 * scale(); ++i) {
    INFO("case " << i);
    const Op op = random.one_in(3) ? Op::FloatFlags : Op::Float;
    const FloatOperation operation = any_operation();
    const Term first = any_result(op, operation);
    const Term differs = ~term::eq(first, any_result(op, random.one_in(2) ? operation : any_operation()));
    const std::optional<verify::Assignment> input = verify::try_samples(differs, 256);
    if (!input) continue;
    ++differences;
    const Term holds = at_point(*input, differs, 1);
    REQUIRE(verify::value_of(verify::merge_equal_subterms(differs), *input) == 1);
    REQUIRE(solver.check(verify::integer_query(holds), 100'000, {}).kind != Reply::Kind::Unsatisfiable);
    REQUIRE(solver.check(verify::bitvector_query(holds, verify::Floats::Abstract), UINT32_MAX, {}).kind ==
            Reply::Kind::Satisfiable);
  }
  CHECK(differences > 50);
}

TEST_CASE("equal float code is proved") {
  const auto [a, b] = GENERATE(table<std::string, std::string>({
      {"fmul.d fa0, fa0, fa1", "fmul.d fa0, fa1, fa0"},
      {"fneg.d ft0, fa1; fadd.d fa0, fa0, ft0", "fsub.d fa0, fa0, fa1"},
      {"fneg.s ft0, fa1; fmadd.s fa0, fa0, ft0, fa2", "fnmsub.s fa0, fa0, fa1, fa2"},
      {"fneg.d ft0, fa0; fneg.d ft1, fa1; fdiv.d fa0, ft0, ft1", "fdiv.d fa0, fa0, fa1"},
      {"li t0, 2; fcvt.d.w ft0, t0; fmul.d fa0, fa0, ft0", "fadd.d fa0, fa0, fa0"},
      {"lui t0, 0x40800; fmv.w.x ft0, t0; fdiv.s fa0, fa0, ft0",
       "lui t0, 0x3e800; fmv.w.x ft0, t0; fmul.s fa0, fa0, ft0"},
      {"fcvt.d.w ft0, a0; fcvt.s.d fa0, ft0", "fcvt.s.w fa0, a0"},
      {"andi a0, a0, 255; fcvt.s.wu fa0, a0", "andi a0, a0, 255; fcvt.s.w fa0, a0, rtz"},
      // One operation changes, amid others that no solver could compare bit by bit.
      {"fdiv.s ft1, fa0, fa1; lui t0, 0x40000; fmv.w.x ft0, t0; fmul.s ft1, ft1, ft0; fmul.s ft1, ft1, fa2; fsqrt.s "
       "fa0, ft1",
       "fdiv.s ft1, fa0, fa1; fadd.s ft1, ft1, ft1; fmul.s ft1, ft1, fa2; fsqrt.s fa0, ft1"},
  }));
  const Outcome outcome = verify_floats(a, b);
  INFO(a << " against " << b << ": " << outcome.out << outcome.errors);
  CHECK(outcome.status == 0);
}

TEST_CASE("float code that differs in a bit or a flag is refuted") {
  const auto [a, b, what] = GENERATE(table<std::string, std::string, std::string>({
      {"fadd.d fa0, fa0, fa1", "fmul.d fa0, fa0, fa1", "fa0"},
      {"fadd.s fa0, fa0, fa1", "fadd.s fa0, fa0, fa1, rne", "fa0"},
      {"fadd.s fa0, fa0, fa1, rmm", "fadd.s fa0, fa0, fa1, rne", "fa0"},
      {"fmul.d ft0, fa0, fa1; fadd.d fa0, ft0, fa2", "fmadd.d fa0, fa0, fa1, fa2", ""},
      {"fadd.s ft0, fa0, fa1; fadd.s fa0, ft0, fa2", "fadd.s ft0, fa1, fa2; fadd.s fa0, ft0, fa0", ""},
      {"fneg.d ft0, fa0; fmul.d fa0, ft0, fa1", "fmul.d fa0, fa0, fa1; fneg.d fa0, fa0", "fa0"},
      {"fdiv.d ft0, fa0, fa1, rne", "nop", "fflags"},
      {"feq.s t0, fa0, fa1", "fle.s t0, fa0, fa1", "fflags"},
      // These agree under every rounding but one, and there only for one input.
      {"li t0, 0x12345678; xor a0, a0, t0; snez a0, a0; fcvt.s.w ft0, a0, rne; fcvt.s.w ft1, zero; fsub.s fa0, ft0, "
       "ft1",
       "li t0, 0x12345678; xor a0, a0, t0; snez a0, a0; fcvt.s.w ft0, a0, rne; fcvt.s.w ft1, zero; fadd.s fa0, ft0, "
       "ft1",
       "fa0"},
      // Only the solver finds the one input for which these differ.
      {"fcvt.s.w ft0, a0; fmv.x.w t0, ft0; li t1, 0x4a3c614c; xor t0, t0, t1; seqz t0, t0; fmv.w.x fa0, t0",
       "fcvt.s.w ft0, a0; fmv.w.x fa0, zero", "fa0"},
  }));
  const Outcome outcome = verify_floats(a, b);
  INFO(a << " against " << b << ": " << outcome.out << outcome.errors);
  CHECK(outcome.status == 1);
  CHECK(has(outcome.out, what + ": A gives"));
}

}  // namespace whittle::test
