#include "term/bdd.hpp"

#include "common/terms.hpp"
#include "common/test.hpp"
#include "verify/trial.hpp"

namespace whittle::test {

using term::Op;
using term::Term;

TEST_CASE("decision diagrams find the constants that the simplifier misses") {
  for (const unsigned width : {32, 64}) {
    const Term x = term::variable("x", width);
    const Term y = term::variable("y", width);
    const auto number = [&](term::Bits value) { return term::constant(value, width); };
    const Term high = (x + number(0x800)) & number(~0xfffULL);
    CHECK(term::constant_value(high + term::sext(term::extract(x, 0, 12), width) + number(8) - x) == 8U);
    CHECK(!term::constant_value(high + term::zext(term::extract(x, 0, 12), width) - x));
    CHECK(term::are_always_equal((x ^ y) + ((x & y) << number(1)), x + y));
    CHECK(term::are_always_equal(raw(Op::Mul, width, x, number(~term::Bits{6})), x - (x << number(3))));
    // These differ for one value of x.
    CHECK(!term::are_always_equal(x + term::zext(term::eq(x, 0x12345678), width), x));
    // These are equal, but too hard: the first for its operators, and the second for the size of its diagrams.
    CHECK(!term::are_always_equal(x * (y + number(1)), (x * y) + x));
    const Term turned = term::binary(Op::Rotr, x, number(width / 2));
    CHECK(!term::are_always_equal((turned ^ y) + ((turned & y) << number(1)), turned + y));
  }
}

TEST_CASE("decision diagrams agree with running a term on every input") {
  TermMaker maker(7, {1, 2, 3, 3, 4});
  std::set<Op> proved;
  for (int i = 0; i < 4000 * scale(); ++i) {
    if (i % 5 == 0) maker.forget();
    const Term made = maker.remember(term::intern(maker.shape()));
    const std::vector<Term> inputs = term::variables(made);
    unsigned bits = 0;
    for (const Term& input : inputs) bits += input.width();
    if (bits > 6) continue;
    // The table of the term's values, written as choices, is the same function in other operators.
    Term table = term::like(made, 0);
    std::set<term::Bits> values;
    for (term::Bits all = 0; all <= term::ones(bits); ++all) {
      verify::Assignment point;
      Term is_here = term::truth(true);
      term::Bits rest = all;
      for (const Term& input : inputs) {
        is_here = is_here & term::eq(input, point[input] = rest & term::ones(input.width()));
        rest >>= input.width();
      }
      const term::Bits value = term::evaluate(made, [&](const Term& input) { return point.at(input); });
      values.insert(value);
      table = term::ite(is_here, term::like(made, value), table);
    }
    if (const auto value = term::constant_value(made)) REQUIRE(values == std::set{*value});
    const Term is_greatest = term::eq(made, *values.rbegin());
    if (const term::Satisfiability found = term::satisfy(is_greatest, SIZE_MAX); found.can_hold)
      REQUIRE(verify::value_of(is_greatest, found.model) == 1);
    if (const auto difference = term::constant_value(raw(Op::Xor, made.width(), made, table))) {
      REQUIRE(*difference == 0);
      if (values.size() > 1) proved.insert(made.op());
    }
  }
  for (const Op op : {Op::Not, Op::And, Op::Or, Op::Xor, Op::Add, Op::Sub, Op::Mul, Op::Shl, Op::LShr, Op::AShr,
                      Op::Rotr, Op::Eq, Op::Ult, Op::Slt, Op::Ite, Op::Concat, Op::Extract, Op::ZExt, Op::SExt}) {
    INFO(static_cast<int>(op));
    CHECK(proved.contains(op));
  }
}

}  // namespace whittle::test
