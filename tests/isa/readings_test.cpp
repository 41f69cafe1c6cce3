#include "common/simd.hpp"
#include "common/terms.hpp"
#include "common/test.hpp"
#include "isa/isa.hpp"
#include "verify/bitvector.hpp"
#include "verify/integer.hpp"
#include "verify/trial.hpp"

namespace whittle::test {

using term::Term;

namespace {

/// Everything that any form computes, with operands and registers as variables.
std::vector<Term> terms_of(const isa::Isa& isa) {
  std::vector<Term> terms;
  const auto add = [&](const Term& term) {
    if (term && !term.is_const() && term.width() <= isa.word && std::ranges::find(terms, term) == terms.end())
      terms.push_back(term);
  };
  for (const isa::Form& form : isa.forms) {
    // A predicate only adds a choice between terms.
    const isa::Meaning& meaning = form.meaning(isa::Hazards::Tracked);
    isa::Actions::each_term(meaning.actions, add);
    for (const isa::Port& port : meaning.ports) add(port.after);
  }
  return terms;
}

}  // namespace

TEST_CASE("the scalar, SIMD and Z3 readings of every form agree") {
  const std::string name = GENERATE("pic32", "m4k-be", "rv32imb", "rv64im_zba_zbb_zbs", "esp32", "arm9");
  const std::vector<Term> terms = terms_of(*target(name).isa);
  REQUIRE(terms.size() > 50);
  const bool is_wide = target(name).isa->word == 64;
  TermMaker maker(9, {});
  verify::Solver solver;
  // ARM's shifter and its lists make many large terms of the same few operators.
  const size_t stride = name == "arm9" ? (terms.size() / 30 / scale()) + 1 : 1;
  for (size_t i = 0; i < terms.size(); i += stride) {
    INFO("term " << i);
    CHECK((is_wide ? kernels_agree(lanes::Width<64>(), terms[i], i) : kernels_agree(lanes::Width<32>(), terms[i], i)));
    // Each point has variables of its own, so that one query can ask whether all are met.
    Term all = term::truth(true);
    for (int number = 0; number < 6 * scale(); ++number) {
      term::Substitution rename([&](const Term& t) {
        return t.is(term::Op::Var) ? term::variable(fmt::format("{}'{}", t.name(), number), t.width()) : t;
      });
      const Term own = rename(terms[i]);
      const verify::Assignment point = maker.assignment(own);
      all = raw(term::Op::And, 1, all, at_point(point, own, verify::value_of(own, point)));
    }
    CHECK(solver.check(verify::bitvector_query(all), UINT32_MAX, {}).kind == verify::Reply::Kind::Satisfiable);
    CHECK(solver.check(verify::integer_query(all), 200'000, {}).kind != verify::Reply::Kind::Unsatisfiable);
  }
}

}  // namespace whittle::test
