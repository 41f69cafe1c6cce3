#include "verify/lockstep/lockstep.hpp"

#include <absl/strings/str_replace.h>
#include <toml++/toml.h>

#include "common/test.hpp"
#include "ipa/contracts.hpp"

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
