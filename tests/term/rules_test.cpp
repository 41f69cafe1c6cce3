#include "term/rules.hpp"

#include "common/terms.hpp"
#include "common/test.hpp"
#include "verify/bitvector.hpp"

namespace whittle::test {

using term::Op;
using term::Shape;
using term::Term;

namespace {

/// Shapes that random choice would take too long to hit upon.
std::vector<Shape> rare_shapes(unsigned width) {
  const Term x = term::variable("x", width);
  const Term y = term::variable("y", width);
  const Term b = term::variable("b", 1);
  const unsigned twice = 2 * width;
  const Term wide = term::variable("w", twice);
  return {
      {.op = Op::Or, .width = width, .args = {x & y, x & ~y}},
      {.op = Op::Or, .width = width, .args = {~x & y, y & x}},
      {.op = Op::Eq, .width = 1, .args = {x - y, term::like(x, 0)}},
      {.op = Op::Eq, .width = 1, .args = {x ^ y, term::like(x, 0)}},
      {.op = Op::Eq, .width = 1, .args = {term::zext(x, twice), term::like(wide, 5)}},
      {.op = Op::Eq, .width = 1, .args = {term::ite(b, term::like(x, 2), term::like(x, 5)), term::like(x, 5)}},
      {.op = Op::Concat, .width = twice, .args = {term::ite(b, x, y), term::ite(b, y, x)}},
      {.op = Op::Concat,
       .width = twice - 1,
       .args = {term::extract(wide, width, width), term::extract(wide, 1, width - 1)}},
      {.op = Op::SExt, .width = twice, .args = {term::extract(term::ashr(wide, term::like(wide, width)), 0, width)}},
      {.op = Op::SExt, .width = twice, .args = {raw(Op::Extract, width, ~term::sext(x, twice))}},
      {.op = Op::Extract, .width = width, .args = {term::sext(x, twice) * term::zext(y, twice)}},
      {.op = Op::Extract, .width = width + 1, .args = {term::sext(x, twice) * term::constant(11, twice)}}};
}

}  // namespace

TEST_CASE("Z3 confirms each rule of the simplifier") {
  const size_t wanted = 20 * static_cast<size_t>(scale());
  const std::span<const term::Rule> rules = term::rules();
  std::vector<std::vector<Term>> failures(rules.size());
  const auto try_rules = [&](const Shape& shape) {
    for (size_t i = 0; i < rules.size(); ++i) {
      if (failures[i].size() == wanted || rules[i].op.value_or(shape.op) != shape.op) continue;
      if (const Term rewritten = rules[i].rewrite(shape))
        failures[i].push_back(raw(Op::Not, 1, raw(Op::Eq, 1, term::intern(shape), rewritten)));
    }
  };
  for (const unsigned width : {3, 4, 5}) std::ranges::for_each(rare_shapes(width), try_rules);
  TermMaker maker(1, {1, 2, 4, 4, 4, 7, 8, 8});
  for (int i = 0; i < 150'000 * scale(); ++i) {
    if (i % 25 == 0) maker.forget();
    const Shape shape = maker.shape();
    try_rules(shape);
    maker.remember(term::make(shape));
  }

  verify::Solver solver;
  for (size_t i = 0; i < rules.size(); ++i) {
    INFO(rules[i].identity);
    REQUIRE(failures[i].size() >= 3);
    Term any = term::truth(false);
    for (const Term& failure : failures[i]) any = raw(Op::Or, 1, any, failure);
    CHECK(solver.check(verify::bitvector_query(any), UINT32_MAX, {}).kind == verify::Reply::Kind::Unsatisfiable);
  }
}

}  // namespace whittle::test
