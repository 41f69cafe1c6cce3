#include "common/audit.hpp"

#include <toml++/toml.h>

#include "common/terms.hpp"
#include "common/test.hpp"
#include "verify/prover.hpp"

namespace whittle::test {
namespace {

void optimize_under_audit(const std::string& target_name, const std::string& file, int effort) {
  const Outcome outcome = whittle({"opt", source_path(file), "-t", target_name, "--effort", std::to_string(effort),
                                   "-j", "1", "--", "-I" + source_path("bench/programs/runtime")});
  INFO(target_name << ' ' << file << ": " << outcome.errors);
  REQUIRE(outcome.status == 0);
}

/// No claim may be refuted, and few may be undecided. Each of `expected` must have made a claim that Z3 proves.
void check_claims(term::Audit& audit, const std::vector<std::string>& expected) {
  const std::map<std::string, Findings> all = prove_again(audit.finish());
  size_t claims = 0;
  size_t undecided = 0;
  for (const auto& [maker, found] : all) {
    INFO(maker << ": " << found.undecided << " of " << found.claims << " claims are undecided");
    for (const std::string& query : found.refuted) FAIL_CHECK("Z3 refutes " << query);
    CHECK(found.undecided <= 4 + (found.claims / 2));
    claims += found.claims;
    undecided += found.undecided;
  }
  CHECK(undecided <= claims / 100);
  for (const std::string& maker : expected) {
    INFO(maker);
    CHECK((all.contains(maker) && all.at(maker).claims > all.at(maker).undecided));
  }
}

}  // namespace

TEST_CASE("Z3 proves again what was settled without it while compiled code was optimized") {
  const std::array targets{"pic32", "esp8266", "arm7", "cortex-m0", "rv32imac"};
  const std::array programs{"control", "text", "filters", "sorting", "hashes", "protocol", "matrices", "compression"};
  term::Audit audit;
  for (size_t run = 0; run < targets.size() * scale(); ++run)
    optimize_under_audit(targets[run % targets.size()],
                         fmt::format("bench/programs/{}.c", programs[run % programs.size()]), 50);
  optimize_under_audit("rv32gc", "tests/data/show_float.c", 10);
  check_claims(audit,
               {"known bits and bounds", "a value that the facts determine is a constant", "the order of operands",
                "equal polynomials", "rewriting by premises", "an excerpt of an equation", "decision diagrams"});
}

TEST_CASE("Z3 proves again what was settled without it while pairs were verified") {
  const ScratchFolder scratch;
  term::Audit audit;
  term::Random random(1);
  for (const std::string name : {"pairs", "loops", "changes"}) {
    const toml::table file = toml::parse_file(source_path("tests/data/" + name + ".toml"));
    for (const toml::node& pair : *file.begin()->second.as_array()) {
      if (std::cmp_greater_equal(random.below(5), scale())) continue;
      const auto field = [&](std::string_view key) { return pair.at_path(key).value_or(std::string()); };
      const isa::Target& machine = target(field("target"));
      std::vector<std::string> words{"verify",
                                     scratch.write("a.s", function_text(machine, field("a"))),
                                     scratch.write("b.s", function_text(machine, field("b"))),
                                     "-t",
                                     machine.name,
                                     "--effort",
                                     "100"};
      if (!field("live_out").empty()) words.insert(words.end(), {"--live-out", field("live_out")});
      const Outcome outcome = whittle(words);
      INFO(field("name") << ": " << outcome.errors);
      REQUIRE(outcome.status != 2);
    }
  }
  // Normal forms settle this only once the prover has split it by the choice.
  const term::Term x = term::variable("x", 32);
  const term::Term y = term::variable("y", 32);
  const term::Term differ = ~term::eq(term::ite(term::eq(y, 0), (x * y) + x, y), term::ite(term::eq(y, 0), x, y));
  CHECK(verify::Prover().exclude(std::array{differ}, {}).method == verify::Method::NormalForm);
  check_claims(audit, {"equal polynomials", "easy cases", "an excerpt of an equation"});
}

TEST_CASE("a wrong claim among those of a real proof is refuted") {
  using term::Op;
  term::Audit audit;
  optimize_under_audit("rv32imac", "bench/programs/hashes.c", 5);
  std::vector<term::Claim> claims = audit.finish();
  const auto is_on_variable = [](const term::Claim& claim) {
    return claim.after && claim.premises.empty() && claim.before.width() == 32 &&
           !term::variables(claim.before).empty();
  };
  std::erase_if(claims, std::not_fn(is_on_variable));
  REQUIRE(claims.size() > 100);
  claims.resize(100);
  for (term::Claim& claim : claims) claim.by = "planted";
  const auto refuted = [&] { return prove_again(claims).at("planted").refuted.size(); };
  CHECK(refuted() == 0);

  // This one is now wrong for a single value of one variable, which no sample would hit.
  const term::Term input = term::variables(claims[40].before)[0];
  claims[40].after = claims[40].after ^ term::zext(term::eq(input, 0x5eed1e55), 32);
  CHECK(refuted() == 1);
  // x / x is not 1 where x is zero, though it is under a premise that rules that out.
  const term::Term x = term::variable("x", 8);
  claims.push_back(
      {.by = "planted", .before = raw(Op::UDiv, 8, x, x), .after = term::like(x, 1), .premises = {term::nonzero(x)}});
  CHECK(refuted() == 1);
  claims.back().premises.clear();
  CHECK(refuted() == 2);
  // A node whose bounds leave out its largest value.
  const term::Term shifted = term::variable("planted", 8) >> term::like(x, 4);
  const_cast<term::Facts&>(shifted.facts()).max = 14;  // NOLINT(cppcoreguidelines-pro-type-const-cast)
  claims.push_back({.by = "planted", .before = shifted});
  CHECK(refuted() == 3);
}

}  // namespace whittle::test
