#include "common/terms.hpp"
#include "common/test.hpp"
#include "term/invert.hpp"
#include "verify/trial.hpp"

namespace whittle::test {

using term::Bits;
using term::Term;
using verify::value_of;

TEST_CASE("equal terms are one term") {
  const Term x = term::variable("x", 32);
  const Term y = term::variable("y", 32);
  CHECK(x + y == y + term::variable("x", 32));
  CHECK(x - y != y - x);
  CHECK(x != term::variable("x", 16));
  CHECK(((x + term::like(x, 8)) - (x + term::like(x, 3))).is_const(5));
}

TEST_CASE("division is total") {
  const auto result = [](term::Op op, Bits a, Bits b) {
    return term::binary(op, term::constant(a, 32), term::constant(b, 32)).value();
  };
  CHECK(result(term::Op::SDiv, 0xfffffffb, 0) == 0xffffffff);
  CHECK(result(term::Op::SRem, 0xfffffffb, 0) == 0xfffffffb);
  CHECK(result(term::Op::SDiv, 0x80000000, 0xffffffff) == 0x80000000);
  CHECK(result(term::Op::SRem, 0x80000000, 0xffffffff) == 0);
  CHECK(result(term::Op::SDiv, 0xfffffff9, 2) == 0xfffffffd);
}

TEST_CASE("simplifying keeps a term's value, and its facts hold of that value") {
  TermMaker maker(2, {1, 3, 8, 32, 32, 33, 64});
  for (int i = 0; i < 20'000 * scale(); ++i) {
    if (i % 12 == 0) maker.forget();
    const term::Shape shape = maker.shape();
    const Term plain = term::intern(shape);
    const Term simplified = maker.remember(term::make(shape));
    const verify::Assignment point = maker.assignment(plain);
    const Bits value = value_of(plain, point);
    const term::Facts& facts = plain.facts();
    const unsigned low_bits = plain.width() + 1 - plain.sign_bits();
    const bool is_right =
        value_of(simplified, point) == value && value >= facts.min && value <= facts.max &&
        (value & facts.zeros) == 0 && (value & facts.ones) == facts.ones &&
        term::as_signed(value & term::ones(low_bits), low_bits) == term::as_signed(value, plain.width());
    if (!is_right) FAIL("case " << i);
  }
  SUCCEED();
}

TEST_CASE("working backwards never rules out a true operand") {
  TermMaker maker(3, {1, 5, 8, 16, 16, 32, 32, 64});
  int informative = 0;
  for (int i = 0; i < 6000 * scale(); ++i) {
    const Term whole = maker.grow(1 + (i % 5));
    const Term unknown = maker.random.pick(term::variables(whole));
    verify::Assignment point = maker.assignment(whole);
    const Term mask = term::like(whole, i % 2 == 0 ? ~Bits{0} : maker.random.edgy(whole.width()));
    const Term wanted = term::variable("wanted", whole.width());
    point[wanted] = value_of(whole, point) ^ (maker.random.next() & ~mask.value());
    const auto [demand, impossible] = term::invert(whole, unknown, {wanted, mask});
    const Term wrong = impossible | term::nonzero((demand.value ^ unknown) & demand.mask);
    if (value_of(wrong, point) != 0 || term::mentions(demand.value & demand.mask, unknown)) FAIL("case " << i);
    informative += static_cast<int>(value_of(demand.mask, point) != 0);
  }
  CHECK(informative > 1000);
}

TEST_CASE("a one-to-one operation is inverted exactly") {
  const Term x = term::variable("x", 32);
  const Term whole =
      term::binary(term::Op::Rotr, (x * term::like(x, 0x9e3779b1)) + term::like(x, 7), term::like(x, 5)) ^
      term::like(x, 0xff);
  const term::Inverse inverse =
      term::invert(whole, x, term::exactly(term::substitute(whole, x, term::like(x, 0x12345678))));
  CHECK(inverse.demand.value.is_const(0x12345678));
  CHECK(inverse.demand.mask.is_ones());
  CHECK(term::invert(x << term::like(x, 2), x, term::exactly(term::like(x, 6))).impossible.is_ones());
}

TEST_CASE("two bytes that went through the same choices are joined, however many paths lead through those") {
  // Each level has the one below in both arms, so there are 2 to the 100 paths.
  const auto chosen = [](const Term& first, const Term& stored) {
    Term value = first;
    for (int level = 0; level < 100; ++level) {
      const auto condition = [&](const std::string& name) { return term::variable(name + std::to_string(level), 1); };
      value = term::ite(condition("branches"), term::ite(condition("stores"), stored, value), value);
    }
    return value;
  };
  const Term first = term::variable("first", 16);
  const Term stored = term::variable("stored", 16);
  const auto byte = [&](unsigned low) { return chosen(term::extract(first, low, 8), term::extract(stored, low, 8)); };
  CHECK(term::concat(byte(8), byte(0)) == chosen(first, stored));
}

}  // namespace whittle::test
