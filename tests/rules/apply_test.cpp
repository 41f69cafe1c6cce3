// Rules in `whittle opt`.

#include <absl/strings/str_replace.h>

#include "common/optimized.hpp"
#include "rules/check.hpp"
#include "rules/file.hpp"

namespace whittle::test {
namespace {

constexpr const char* kRiscVRules = R"rules(format = 1
target = "rv32im"
[[rule]]
name = "fold"
match = ["addi %t, %s, {i}", "lw %d, {j}(%t)"]
replace = ["lw %d, {i + j}(%s)"]
when = ["dead(%t) || %t == %d", "fits(i + j)"]
[[rule]]
name = "compare"
match = ["li %t, {k}", "bne %a, %t, @to"]
replace = ["addi %a, %a, {-k}", "bnez %a, @to"]
when = ["dead(%t)", "dead(%a)", "%a != %t", "fits(-k)"]
[[rule]]
name = "mask"
match = ["srli %d, %s, 12", "slli %d, %d, 12", "xor %d, %d, %s"]
replace = ["slli %u, %s, 20", "srli %d, %u, 20"]
when = ["%d != %s"]
)rules";

constexpr const char* kMipsRules = R"rules(format = 1
target = "pic32"
[[rule]]
name = "sign"
match = ["slt %t, %a, $zero", "bnez %t, @to"]
replace = ["bltz %a, @to"]
when = ["dead(%t)"]
)rules";

Optimized by_rules(const std::string& name, const std::string& body, const std::string& rules = kRiscVRules) {
  const ScratchFolder scratch;
  return optimize(name, "f.s", function_text(target(name), body),
                  {"--goal", "size", "--rules-only", "--rules", scratch.write("r.toml", rules)});
}

}  // namespace

TEST_CASE("a rule applies where its conditions hold, and nothing else is done") {
  const Optimized once = by_rules("rv32im", "addi a2, a0, 8; lw a0, 4(a2); xori a0, a0, 1; xori a0, a0, 2; ret");
  CHECK(once.code() == "lw a0, 12(a0); xori a0, a0, 1; xori a0, a0, 2; ret");
  CHECK(once.functions[0].at("rules") == nlohmann::json{{"fold", 1}});
  CHECK(by_rules("rv32im", "addi a2, a0, 8; addi a2, a2, 8; lw a0, 4(a2); ret").code() == "lw a0, 20(a0); ret");
  CHECK(by_rules("rv32im", "addi a1, a0, 8; lw a0, 4(a1); ret").code() == "unchanged");
  CHECK(by_rules("rv32im", "addi a2, a0, 2044; lw a0, 4(a2); ret").code() == "unchanged");
  CHECK(by_rules("rv32im", "lui a2, %hi(x); addi a2, a2, %lo(x); lw a0, 4(a2); ret").code() == "unchanged");
  CHECK(by_rules("rv32im", "srli a2, a0, 12; slli a2, a2, 12; xor a2, a2, a0; sw a2, 0(a0); ret").code() ==
        "slli a3, a0, 20; srli a2, a3, 20; sw a2, 0(a0); ret");
}

TEST_CASE("a match may have other instructions between its own, if they can be got out of the way") {
  CHECK(by_rules("rv32im", "addi a2, a0, 8; sw a1, 0(a1); lw a0, 4(a2); ret").code() ==
        "sw a1, 0(a1); lw a0, 12(a0); ret");
  CHECK(by_rules("rv32im", "addi a2, a1, 8; li a1, 1; lw a0, 4(a2); ret").code() == "lw a0, 12(a1); li a1, 1; ret");
  CHECK(by_rules("rv32im", "addi a2, a1, 8; lw a1, 0(a1); lw a0, 4(a2); ret").code() == "unchanged");
  CHECK(by_rules("rv32im", "addi a2, a1, 8; mv a1, a2; lw a0, 4(a2); ret").code() == "unchanged");
  CHECK(by_rules("rv32im", "beqz a0, 1f; addi a2, a1, 8; 1: lw a0, 4(a2); ret").code() == "unchanged");
}

TEST_CASE("a rule applies only where it gains") {
  const std::string body = "li a3, 5; bne a2, a3, 1f; li a0, 0; 1: ret";
  CHECK(by_rules("rv32imac", body).code().starts_with("addi a2, a2, -5; bnez a2, "));
  CHECK(by_rules("rv32imac", absl::StrReplaceAll(body, {{"a2", "t2"}})).code() == "unchanged");
  CHECK(by_rules("rv32im", body).code() == "unchanged");
}

TEST_CASE("a branch keeps its delay slot, and what that reads is live") {
  const std::string body = "slt $t0, $a0, $zero; bnez $t0, 1f; addiu $v0, SOURCE, 1; li $v0, 7; 1: jr $ra; nop";
  const std::string code = by_rules("pic32", absl::StrReplaceAll(body, {{"SOURCE", "$a1"}}), kMipsRules).code();
  CHECK(code.starts_with("bltz $a0, "));
  CHECK(has(code, "; addiu $v0, $a1, 1; li $v0, 7"));
  CHECK(by_rules("pic32", absl::StrReplaceAll(body, {{"SOURCE", "$t0"}}), kMipsRules).code() == "unchanged");
}

TEST_CASE("a wrong rule is neither applied nor exported") {
  const ScratchFolder scratch;
  const std::string input = scratch.write("f.s", function_text(target("rv32im"), "addi a1, a0, 8; lw a0, 4(a1); ret"));
  const auto sealed = [&](const std::string& text) {
    rules::RuleSet rule_set = rules::read_rule_set(scratch.write("r.toml", text), target("rv32im"));
    for (rules::Rule& rule : rule_set.rules) rule.seal = rules::seal_of(rule);
    return rules::as_text(rule_set);
  };
  const std::string edited = absl::StrReplaceAll(sealed(kRiscVRules), {{"dead(%t) || %t == %d", "i != 1"}});
  const std::vector<std::string> apply{
      "opt", input, "-t", "rv32im", "--rules-only", "--rules", scratch / "r.toml", "-o", scratch / "out.s"};
  const auto is_refused = [&](const std::vector<std::string>& words) {
    const Outcome outcome = whittle(words);
    return outcome.status == 2 && has(outcome.errors, "r.toml:4: rule 'fold' is wrong") && !exists(scratch / "out.s");
  };
  scratch.write("r.toml", edited);
  CHECK(is_refused(apply));

  // Even a forged seal does no harm.
  scratch.write("r.toml", sealed(edited));
  CHECK(is_refused({"rules", "export", scratch / "r.toml", "--to", "json", "-o", scratch / "out.s"}));
  CHECK(whittle({"rules", "check", scratch / "r.toml"}).status == 1);
  CHECK(whittle(apply).status == 0);
  CHECK(read_text(scratch / "out.s") == read_text(input));
}

TEST_CASE("rules come before the search") {
  const ScratchFolder scratch;
  const Optimized both =
      optimize("rv32im", "f.s",
               function_text(target("rv32im"), "addi a2, a0, 8; lw a0, 4(a2); xori a0, a0, 1; xori a0, a0, 2; ret"),
               {"--rules", scratch.write("r.toml", kRiscVRules), "--effort", "30"});
  CHECK(both.code() == "lw a0, 12(a0); xori a0, a0, 3; ret");
  CHECK(both.functions[0].at("rules") == nlohmann::json{{"fold", 1}});
}

}  // namespace whittle::test
