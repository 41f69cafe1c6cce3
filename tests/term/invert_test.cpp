#include "term/invert.hpp"

#include "common/terms.hpp"
#include "common/test.hpp"
#include "term/random.hpp"
#include "term/range.hpp"
#include "term/walk.hpp"
#include "verify/trial.hpp"

namespace whittle::test {

using term::Bits;
using term::Op;
using term::Term;

TEST_CASE("working back to a shift's amount, or to both operands at once, excludes no solution") {
  const Term x = term::variable("x", 32);
  const Term y = term::variable("y", 32);
  const Term wanted = term::variable("wanted", 32);
  const Term mask = term::variable("mask", 32);
  std::vector<Term> terms{term::extract(term::sext(x, 64) * term::sext(x, 64), 32, 32)};
  for (const Op op : {Op::Mul, Op::UDiv, Op::SDiv, Op::URem, Op::SRem}) terms.push_back(term::binary(op, x, x));
  for (const Op op : {Op::Shl, Op::LShr, Op::AShr}) {
    for (const Term& amount : {x, x & term::like(x, 31)})
      terms.insert(terms.end(), {term::binary(op, x, amount), term::binary(op, y, amount)});
  }
  term::Random random(16);
  for (const Term& whole : terms) {
    const term::Inverse inverse = term::invert(whole, x, {wanted, mask});
    int ruled_out = 0;
    for (int i = 0; i < 300 * scale(); ++i) {
      term::TermMap<Bits> values;
      values[x] = random.edgy(32);
      values[y] = random.edgy(32);
      values[mask] = random.one_in(2) ? term::ones(32) : random.edgy(32);
      const auto value_of = [&](const Term& t) {
        return term::evaluate(t, [&](const Term& variable) { return values.at(variable); });
      };
      const Bits result = value_of(whole);
      values[wanted] = result ^ (random.next() & ~values[mask] & term::ones(32));
      INFO("term " << &whole - terms.data() << ", x " << values[x] << ", y " << values[y] << ", mask " << values[mask]);
      REQUIRE(value_of(inverse.impossible) == 0);
      REQUIRE(value_of((inverse.demand.value ^ x) & inverse.demand.mask) == 0);
      values[wanted] = random.next() & term::ones(32);
      ruled_out += static_cast<int>(value_of(inverse.impossible));
    }
    CHECK(ruled_out > 0);
  }
}

TEST_CASE("the inverse and the range of a random term allow the values that it has") {
  TermMaker maker(24, {1, 4, 8, 8, 16, 16, 32, 64});
  for (int i = 0; i < 4000 * scale(); ++i) {
    const Term whole = maker.grow(1 + (i % 6));
    const std::vector<Term> variables = term::variables(whole);
    if (variables.empty()) continue;
    const Term& unknown = maker.random.pick(variables);
    const Term mask = term::like(whole, i % 2 == 0 ? ~Bits{0} : maker.random.edgy(whole.width()));
    const Term wanted = term::variable("@wanted", whole.width());
    const term::Inverse inverse = term::invert(whole, unknown, {wanted, mask});
    const Term is_wrong = inverse.impossible | term::nonzero((inverse.demand.value ^ unknown) & inverse.demand.mask) |
                          ~term::range_of(whole, unknown).holds(whole);
    for (int trial = 0; trial < 8; ++trial) {
      verify::Assignment values = maker.assignment(whole);
      const Bits result = verify::value_of(whole, values);
      values[wanted] = result;
      if (verify::value_of(is_wrong, values) != 0) FAIL("case " << i);
    }
  }
}

TEST_CASE("working backwards sees through multiples, xorshifts and the range of a product") {
  const Term x = term::variable("x", 32);
  const auto number = [&](Bits value) { return term::like(x, value); };
  const Term chain = ((x << number(5)) + x) * number(3) - (x << number(2));
  const Term hash = chain ^ (chain >> number(7));
  const term::Inverse inverse = term::invert(hash, x, term::exactly(term::substitute(hash, x, number(0x12345678))));
  CHECK(inverse.demand.value.is_const(0x12345678));
  CHECK(inverse.demand.mask.is_ones());

  const Term sum = (term::sext(x, 64) * term::constant(1000, 64)) + term::constant(Bits{7} << 32, 64);
  const auto is_impossible = [&](const Term& whole, Bits value) {
    return term::invert(whole, x, term::exactly(number(value))).impossible.is_ones();
  };
  CHECK_FALSE(is_impossible(term::extract(sum, 32, 32), 400));
  CHECK(is_impossible(term::extract(sum, 32, 32), 4000));
  CHECK(is_impossible(x & (x >> number(1)), 0b101));
}

}  // namespace whittle::test
