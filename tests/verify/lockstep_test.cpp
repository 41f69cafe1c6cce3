#include "verify/lockstep/lockstep.hpp"

#include <absl/strings/str_replace.h>
#include <toml++/toml.h>

#include "common/test.hpp"
#include "ipa/contracts.hpp"
#include "support/budgets.hpp"

namespace whittle::test {
namespace {

using verify::Depth;

/// The proof in step by itself, so that no other method can stand in for it.
verify::Answer walk(const std::string& name, const std::string& a, const std::string& b, Depth depth) {
  static verify::Prover prover;
  const isa::Target& machine = target(name);
  const auto ours = module_of(machine, function_text(machine, a));
  const auto theirs = module_of(machine, function_text(machine, b));
  REQUIRE(ours->find("f")->unreadable == theirs->find("f")->unreadable);
  const analysis::Contract contract = ipa::contracts_of(*ours, {.unknowns = analysis::Unknowns::Abi,
                                                                .live_out = isa::RegSet().set(machine.abi.results[0])})
                                          .at("f");
  verify::lockstep::ProofContext bench(prover, machine.abi);
  bench.queries.begin({.work = 10'000'000'000}, 1'000'000'000);
  const verify::lockstep::Analysis original({.function = *ours->find("f"), .contract = contract}, bench.semantics,
                                            verify::Question());
  try {
    const verify::lockstep::Analysis replacement({.function = *theirs->find("f"), .contract = contract},
                                                 bench.semantics, original);
    return verify::lockstep::prove(bench, original, replacement, {}, depth);
  } catch (const Unsupported& limit) {
    // These say that the replacement is wrong. Any other limit would say nothing about it.
    if (!has(limit.what(), "beyond the stack pointer") && !has(limit.what(), "stack still in use")) throw;
    return {.reason = limit.what()};
  }
}

/// The text with one of the edits made that a list of old and new texts gives.
std::string edited(const std::string& text, const toml::node& edit) {
  const std::string old = edit.at_path("[0]").value_or("");
  INFO(old << " must stand in " << text);
  REQUIRE(has(text, old));
  return absl::StrReplaceAll(text, {{old, edit.at_path("[1]").value_or("")}});
}

std::string field_of(const toml::node& node, std::string_view key) { return node.at_path(key).value_or(std::string()); }

/// A chain of loops and diamonds, with a load in each.
std::string long_body(int count, std::string_view sum, std::string_view item) {
  std::string body = fmt::format("li {}, 0\n", sum);
  for (int i = 0; i < count; ++i) {
    body += fmt::format("1: lw {1}, {2}(a1); bltz {1}, 2f; add {0}, {0}, {1}; 2: addi a1, a1, 4; bnez {1}, 1b\n", sum,
                        item, i % 500);
  }
  return body + fmt::format("mv a0, {}; ret", sum);
}

}  // namespace

TEST_CASE("each kind of change is proved in step, and not when it is made wrongly") {
  const toml::table file = toml::parse_file(source_path("tests/data/changes.toml"));
  for (const toml::node& node : *file["change"].as_array()) {
    const auto field = [&](std::string_view key) { return field_of(node, key); };
    INFO(field("name"));
    const verify::Answer answer =
        walk(field("target"), field("a"), field("b"), field("depth") == "deep" ? Depth::Deep : Depth::Quick);
    INFO(answer.reason);
    CHECK((answer.verdict == verify::Verdict::Proved) == !node.at_path("is_wrong").value_or(false));
    for (const toml::node& edit :
         node.at_path("wrong").is_array() ? *node.at_path("wrong").as_array() : toml::array()) {
      const std::string wrong = edited(field("b"), edit);
      INFO(wrong);
      for (const Depth depth : {Depth::Quick, Depth::Deep})
        CHECK(walk(field("target"), field("a"), wrong, depth).verdict != verify::Verdict::Proved);
    }
  }
}

TEST_CASE("loops of other shapes are proved, and refuted when they differ") {
  const toml::table file = toml::parse_file(source_path("tests/data/loops.toml"));
  for (const toml::node& node : *file["loop"].as_array()) {
    const auto field = [&](std::string_view key) { return field_of(node, key); };
    const auto outcome = [&](const std::string& b, const std::string& assumption) {
      const ScratchFolder scratch;
      const isa::Target& machine = target(field("target"));
      std::vector<std::string> words{"verify",
                                     scratch.write("a.s", function_text(machine, field("a"))),
                                     scratch.write("b.s", function_text(machine, b)),
                                     "-t",
                                     field("target"),
                                     "--live-out",
                                     field("live_out"),
                                     "--effort",
                                     "3000"};
      if (!field("memory").empty()) words.insert(words.end(), {"--memory", field("memory")});
      if (!assumption.empty()) words.insert(words.end(), {"--assume", assumption});
      const Outcome result = whittle(words);
      UNSCOPED_INFO(b << "\n" << result.out << result.errors);
      return result.status;
    };
    INFO(field("name"));
    CHECK(outcome(field("b"), field("assume")) == 0);
    if (!field("assume").empty()) CHECK(outcome(field("b"), "") != 0);
    for (const toml::node& edit : node.at_path("wrong").is_array() ? *node.at_path("wrong").as_array() : toml::array())
      CHECK(outcome(edited(field("b"), edit), field("assume")) == 1);
  }
}

TEST_CASE("a small change under a long sum with carries is proved without the solver") {
  // ((y - 69LL) / 4 - (y - 1) / 100 + (y + 299) / 400 + (y - 70) * 365 + d) * 24, whose carries and signs look alike.
  const auto with = [](std::string_view shift) {
    return fmt::format(
        "li $10, 1374355456; addiu $3, $4, -1; ori $10, $10, 0x851f; mult $3, $10; addiu $9, $4, 299; addiu $6, "
        "$4, -69; sra $2, $4, 31; sltu $7, $6, $4; addiu $2, $2, -1; addu $7, $7, $2; sra $2, $7, 31; andi $2, $2, "
        "0x3; addu $6, $2, $6; sltu $2, $6, $2; addu $2, $2, $7; addiu $4, $4, -70; sra $7, $3, 31; {}; mfhi $8; "
        "sra $8, $8, 5; sll $3, $4, 3; mult $9, $10; subu $8, $8, $7; subu $7, $6, $8; addu $3, $3, $4; sra $8, "
        "$8, 31; sra $2, $2, 2; sltu $6, $6, $7; subu $2, $2, $8; sll $3, $3, 3; sra $9, $9, 31; addu $3, $3, $4; "
        "subu $2, $2, $6; sll $4, $3, 2; addu $3, $3, $4; mfhi $10; sra $6, $10, 7; subu $6, $6, $9; addu $4, $7, "
        "$6; sra $6, $6, 31; addu $2, $2, $6; sltu $7, $4, $7; addu $6, $4, $3; addu $7, $7, $2; sra $3, $3, 31; "
        "addu $7, $7, $3; sltu $4, $6, $4; addu $2, $6, $5; addu $4, $4, $7; sra $5, $5, 31; addu $4, $4, $5; sltu "
        "$6, $2, $6; addu $6, $6, $4; srl $5, $2, 31; sll $3, $2, 1; sll $4, $6, 1; addu $2, $3, $2; or $4, $5, "
        "$4; addu $4, $4, $6; sltu $3, $2, $3; addu $3, $3, $4; sll $3, $3, 3; srl $4, $2, 29; or $3, $4, $3; sll "
        "$2, $2, 3; jr $31; xor $2, $2, $3",
        shift);
  };
  const verify::Answer answer = walk("pic32", with("sll $11, $2, 30; srl $6, $6, 2; or $6, $11, $6"),
                                     with("ins $6, $2, 0, 2; rotr $6, $6, 2"), Depth::Quick);
  REQUIRE(answer.verdict == verify::Verdict::Proved);
  CHECK(answer.method <= verify::Method::NormalForm);
  CHECK(answer.work < budgets::limit::kFunctionProof);
}

TEST_CASE("the work of a proof in step grows with the length of the function") {
  const auto work = [](int count) {
    const verify::Answer answer =
        walk("rv32im", long_body(count, "t0", "t1"), long_body(count, "a3", "a4"), Depth::Quick);
    REQUIRE(answer.verdict == verify::Verdict::Proved);
    return answer.work;
  };
  CHECK(work(600) <= 11 * work(60));
}

}  // namespace whittle::test
