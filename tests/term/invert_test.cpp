#include "term/invert.hpp"

#include "common/test.hpp"
#include "term/random.hpp"
#include "term/walk.hpp"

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

}  // namespace whittle::test
