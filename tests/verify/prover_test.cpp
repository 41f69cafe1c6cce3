#include "verify/prover.hpp"

#include "common/terms.hpp"
#include "common/test.hpp"
#include "verify/bitvector.hpp"
#include "verify/integer.hpp"
#include "verify/trial.hpp"

namespace whittle::test {

using term::Term;
using verify::Reply;
using verify::value_of;

TEST_CASE("merging equal subterms keeps a term's value") {
  TermMaker maker(14, {1, 4, 16, 32, 32, 32, 64});
  for (int i = 0; i < 3000 * scale(); ++i) {
    const Term whole = maker.grow(2 + (i % 14));
    const Term merged = verify::merge_equal_subterms(whole);
    for (int point = 0; point < 8; ++point) {
      const verify::Assignment values = maker.assignment(whole);
      if (value_of(whole, values) != value_of(merged, values)) FAIL("case " << i);
    }
  }
  SUCCEED();
}

TEST_CASE("neither encoding rules out what a term really does") {
  TermMaker maker(15, {1, 5, 32, 32, 32, 64});
  verify::Solver solver;
  for (int i = 0; i < 200 * scale(); ++i) {
    INFO("case " << i);
    const Term whole = maker.grow(2 + (i % 10));
    const verify::Assignment point = maker.assignment(whole);
    const Term holds = at_point(point, whole, value_of(whole, point));
    REQUIRE(solver.check(verify::integer_query(holds), 100'000, {}).kind != Reply::Kind::Unsatisfiable);
    REQUIRE(solver.check(verify::bitvector_query(holds), UINT32_MAX, {}).kind == Reply::Kind::Satisfiable);
  }
}

TEST_CASE("running every input finds the only one that fails") {
  const Term x = term::variable("x", 12);
  const Term y = term::variable("y", 11);
  const Term mixed = term::concat(x, y) * term::constant(0x2f35, 23);
  const verify::Sweep sweep = verify::try_all(term::eq(mixed, ((0xfed << 11) | 0x7ff) * term::Bits{0x2f35}), {});
  CHECK(sweep.found == verify::Assignment{{x, 0xfed}, {y, 0x7ff}});
  const verify::Sweep none = verify::try_all(term::eq(mixed * mixed, 2), {});
  CHECK((none.is_complete && !none.found));
  CHECK_FALSE(verify::try_all(term::eq(mixed * mixed, 2), Deadline::in(0)).is_complete);
}

TEST_CASE("a solver that is stopped gives no answer, and the next query still works") {
  const Term x = term::variable("x", 64);
  const Term y = term::variable("y", 64);
  verify::Solver solver;
  const Term slow = ~term::eq(term::binary(term::Op::URem, x, y), x - (term::binary(term::Op::UDiv, x, y) * y));
  CHECK(solver.check(verify::bitvector_query(slow), UINT32_MAX, Deadline::in(0.2)).kind == Reply::Kind::Unknown);
  CHECK(solver.check(verify::bitvector_query(term::eq(x + y, 3)), UINT32_MAX, {}).kind == Reply::Kind::Satisfiable);
}

}  // namespace whittle::test
