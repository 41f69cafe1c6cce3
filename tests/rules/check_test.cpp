// Rule files, as `whittle rules check` and the other readers take them.

#include "rules/check.hpp"

#include <absl/strings/str_replace.h>

#include "common/test.hpp"
#include "rules/file.hpp"
#include "support/budgets.hpp"
#include "support/text.hpp"

namespace whittle::test {
namespace {

/// A file of one rule, whose parts are lists with ';' between their items. The rule starts on line 3.
std::string one_rule(const std::string& target_name, const std::string& match, const std::string& replace,
                     const std::string& when = "") {
  const auto list = [](const std::string& items) {
    std::string text;
    for (const std::string& item : split(items, ";")) text += fmt::format("\"{}\", ", trim(item));
    return text;
  };
  return fmt::format("format = 1\ntarget = \"{}\"\n[[rule]]\nname = \"r\"\nmatch = [{}]\nreplace = [{}]\nwhen = [{}]\n",
                     target_name, list(match), list(replace), list(when));
}

Outcome checked(const std::string& text, const std::vector<std::string>& more = {}) {
  const ScratchFolder scratch;
  std::vector<std::string> words{"rules", "check", scratch.write("r.toml", text)};
  words.insert(words.end(), more.begin(), more.end());
  return whittle(words);
}

struct RightRule {
  std::string target;
  std::string match;
  std::string replace;
  std::string when;  ///< Each of them is needed.
};

// NOLINTBEGIN(modernize-use-designated-initializers)
std::vector<RightRule> right_rules() {
  return {
      {"rv32im", "addi %t, %s, {i}; lw %d, {j}(%t)", "lw %d, {i + j}(%s)", "dead(%t) || %t == %d; fits(i + j)"},
      {"rv32im", "srli %t, %s, {i}; slli %u, %t, 16; srai %d, %u, {k}", "slli %d, %s, {16 - i}; srai %d, %d, {k}",
       "dead(%t) || %t == %d; dead(%u) || %u == %d; i <= 16; k >= 16"},
      {"rv32im", "sltu %t, %x, %y; xori %t, %t, 1; sub %d, %z, %t", "sltu %d, %x, %y; add %d, %d, %z; addi %d, %d, -1",
       "dead(%t) || %t == %d; %d != %z; %t != %z"},
      {"rv32imac", "li %t, -1; bgt %a, %t, @to", "bgez %a, @to", "dead(%t); %a != %t"},
      {"rv32im", "mv %a, %b; mv %b, %a", "mv %a, %b", ""},
      {"rv32im", "xor %a, %a, %b; xor %b, %a, %b; xor %a, %a, %b", "mv %t, %a; mv %a, %b; mv %b, %t", "%a != %b"},
      {"pic32", "sll %t, %s, 2; addu %d, %t, %s", "li %u, 5; mul %d, %s, %u",
       "dead(%t) || %t == %d; %t != %s; dead(hi); dead(lo)"},
      {"pic32", "srl %t, %s, 1; sll %d, %t, {n}", "srl %d, %s, 1; sll %d, %d, {n}", "dead(%t) || %t == %d"},
      {"arm9", "add %t, %s, #{i}; adds %d, %t, #{j}", "add %d, %s, #{i + j}",
       "dead(%t) || %t == %d; fits(i + j); dead(flags)"},
      {"cortex-m0", "ands %a, %b; cmp %a, #0", "ands %a, %b", "dead(C); dead(V)"},
      {"esp8266", "slli %t, %s, {n}; add %d, %t, %b", "addx4 %d, %s, %b", "dead(%t) || %t == %d; %t != %b; n == 2"},
  };
}
// NOLINTEND(modernize-use-designated-initializers)

}  // namespace

TEST_CASE("a right rule is proved, and is refuted without any one of its conditions") {
  for (const RightRule& rule : right_rules()) {
    const Outcome whole = checked(one_rule(rule.target, rule.match, rule.replace, rule.when));
    INFO(rule.match << '\n' << whole.out << whole.errors);
    CHECK(whole.status == 0);
    CHECK(whole.out == "1 proved, 0 refuted, 0 unknown\n");
    CHECK(whole.errors.empty());
    for (const std::string& dropped : split(rule.when, ";")) {
      const Outcome wider =
          checked(one_rule(rule.target, rule.match, rule.replace, absl::StrReplaceAll(rule.when, {{dropped, ""}})));
      INFO("without " << dropped << '\n' << wider.out << wider.errors);
      CHECK(wider.status == 1);
      CHECK(has(wider.out, "r.toml:3: rule 'r' is refuted"));
    }
  }
}

TEST_CASE("a counterexample names the registers, the constants and what differs") {
  const std::string aliased =
      checked(one_rule("rv32im", "li %t, {i}; add %d, %s, %t", "addi %d, %s, {i}", "dead(%t) || %t == %d")).out;
  CHECK(has(aliased, "%t = a0, %d = a1, %s = a0, i = "));
  CHECK(has(aliased, "a1: "));
  CHECK(has(checked(one_rule("rv32im", "addi %d, %s, {i}; addi %d, %d, {j}", "addi %d, %s, {i + j}")).out,
            "the replacement cannot be encoded"));
  CHECK(has(checked(one_rule("rv32im", "addi %d, %s, {i}", "addi %d, %s, {i == 1234 ? 0 : i}")).out, "i = 1234"));
  CHECK(has(checked(one_rule("rv32im", "blt %a, %b, @to", "bltu %a, %b, @to")).out, "whether it branches"));
  CHECK(has(checked(one_rule("pic32", "addu %d, %a, %b", "add %d, %a, %b")).out, "whether it faults"));
  CHECK(has(checked(one_rule("pic32", "beq %a, %b, @to", "beql %a, %b, @to")).out, "whether it skips"));
  // A variable may be a register that the rule names.
  CHECK(has(checked(one_rule("rv32im", "li a3, 1; mv %d, %s", "mv %d, %s; li a3, 1", "%d != a3")).out, "%s = a3"));
  // A condition may tie liveness to a constant.
  CHECK(checked(one_rule("rv32im", "addi %d, %d, {i}", "", "dead(%d) || i == 0")).status == 0);
  CHECK(has(checked(one_rule("rv32im", "addi %d, %d, {i}", "", "dead(%d) || i == 7")).out, "i = 7"));
}

TEST_CASE("a rule keeps every access, with its width and its order") {
  CHECK(has(checked(one_rule("rv32im", "sw %a, 0(%p); lw %b, 0(%p)", "sw %a, 0(%p); mv %b, %a")).out,
            "the number of accesses"));
  CHECK(
      has(checked(one_rule("rv32im", "lw %a, 0(%p); andi %a, %a, 255", "lbu %a, 0(%p)")).out, "the bytes of access 1"));
  CHECK(has(checked(one_rule("rv32im", "sw %a, 0(%p); sw %a, 4(%p)", "sw %a, 4(%p); sw %a, 0(%p)")).out,
            "the address of access 1"));
}

TEST_CASE("a proof that runs out of its budget is unknown") {
  const Outcome outcome =
      checked(one_rule("rv32im", "srl %t, %a, %n; sll %t, %t, %n; mulhu %t, %t, %b",
                       "li %u, -1; sll %u, %u, %n; and %u, %u, %a; mulhu %t, %b, %u", "%t != %n; %t != %b"),
              {"--effort", "1"});
  CHECK(outcome.status == 3);
  CHECK(has(outcome.out, "rule 'r' is unknown"));
}

TEST_CASE("a rule that is wrong for one combination of shift counts is refuted") {
  const std::string out =
      checked(one_rule("rv32im", "srli %d, %d, {i}; slli %d, %d, {j}; srai %d, %d, {k}",
                       "srli %d, %d, {i}; slli %d, %d, {j}; srai %d, %d, {i == 3 && j == 29 ? 17 : k}"))
          .out;
  CHECK(has(out, "i = 3, j = 29"));
}

TEST_CASE("a rule that can never apply is pointed out") {
  CHECK(has(checked(one_rule("rv32im", "addi %d, %d, {i}", "", "i > 5000")).errors, "r.toml:3: no code was found"));
}

TEST_CASE("a malformed rule is refused with its line and the cause") {
  const std::string good = one_rule("rv32im", "mv %a, %b", "mv %a, %b");
  const std::vector<std::pair<std::string, std::string>> cases{
      {one_rule("rv32im", "adi %a, %b, 1", ""), ":5: unknown instruction 'adi'"},
      {one_rule("rv32im", "addi %a, %b", ""), ":5: 'addi %a, %b' is not one instruction"},
      {one_rule("rv32im", "li %a, 77777", ""), ":5: 'li %a, 77777' is not one instruction"},
      {one_rule("rv32im", "li %a, {i}", "li %a, {j}"), ":6: unknown name 'j'"},
      {one_rule("rv32im", "li %a, {i + 1}", ""), ":5: unknown name 'i'"},
      {one_rule("rv32im", "li %a, {i}", "", "dead(%b)"), ":7: no instruction of the rule names %b"},
      {one_rule("rv32im", "li %a, {i}", "", "dead(i)"), ":7: 'dead' takes a register"},
      {one_rule("rv32im", "li %a, {i}", "", "fits(i)"), ":7: 'fits' takes a number that stands"},
      {one_rule("rv32im", "li %a, {i}", "", "i + 1"), ":7: a value of 32 bits"},
      {one_rule("rv32im", "mv %a, %b", "", "%a + 1 == %b"), ":7: a register may only be compared"},
      {one_rule("rv32im", "addi %a, a0, {a0}", ""), ":5: the constant 'a0' has the name of a register"},
      {one_rule("rv32im", "auipc %a, 0", ""), ":5: a rule cannot hold 'auipc %a, 0': it depends on where"},
      {one_rule("rv32im", "ecall", ""), "it does more than compute"},
      {one_rule("rv32im", "jal %a, @to", ""), "it is no plain branch"},
      {one_rule("rv32im", "beqz %a, @to", ""), ":3: a branch must be the last"},
      {one_rule("rv32im", "beqz %a, @to", "beqz %a, @other"), ":6: the branch must go to @to"},
      {one_rule("rv32im", "addi sp, sp, 0", ""), ":3: a rule cannot write the stack pointer"},
      {one_rule("rv32im", "", ""), ":3: 'match' needs"},
      {one_rule("rv32im", "add %a, %b, %c; add %d, %e, %f; add %g, %h, %i", ""), "limit of 8 variables"},
      {one_rule("rv33im", "nop", ""), "unknown target 'rv33im'"},
      {absl::StrReplaceAll(good, {{"\"r\"", "\"../r\""}}), ":4: a name has"},
      {absl::StrReplaceAll(good, {{"when", "wen"}}), ":7: unknown key 'wen'"},
      {absl::StrReplaceAll(good, {{"format = 1", "format = 2"}}), ":1: format 2 needs a newer whittle"},
      {good + good.substr(good.find("[[")), ":9: an earlier rule has the name 'r'"},
  };
  for (const auto& [text, complaint] : cases) {
    const Outcome outcome = checked(text);
    INFO(text << outcome.errors);
    CHECK(outcome.status == 2);
    CHECK(has(outcome.errors, complaint));
  }
}

TEST_CASE("a rule file reads the same however it was saved or typed, and again once it is written") {
  const ScratchFolder scratch;
  const auto written = [&](const std::string& text) {
    return rules::as_text(rules::read_rule_set(scratch.write("r.toml", text), target("pic32")));
  };
  const std::string clean =
      written(one_rule("pic32", "addu %a, $zero, %b; lw %d, {i}(%a)", "lw %d, {i}(%b)", "dead(%a)"));
  const std::string typed =
      one_rule("pic32", "ADDU\\t%a,$zero,  %b; Lw %d , { i } ( %a )", "lw %d,{i}(%b)", "dead(%a)");
  CHECK(written("\xEF\xBB\xBF# \xE8\xA6\x8F\xE5\x89\x87\r\n" + absl::StrReplaceAll(typed, {{"\n", "\r\n"}})) == clean);
  CHECK(written(clean) == clean);
}

TEST_CASE("each target has installed rules, which are sealed and proved") {
  verify::Prover prover;
  for (const std::string& name : built_in_targets()) {
    const rules::RuleSet rule_set = rules::read_installed(target(name));
    INFO(name);
    CHECK(rule_set.rules.size() >= 10);
    // Some targets borrow those of another.
    if (const std::string own = source_path("results/rules/" + name + ".toml"); probe_file(own))
      CHECK(rules::as_text(rule_set) == read_text(own));
    for (size_t i = 0; i < rule_set.rules.size(); ++i) {
      const rules::Rule& rule = rule_set.rules[i];
      INFO(rule.name);
      CHECK(rule.seal == rules::seal_of(rule));
      // The full suite takes them all.
      if (scale() == 1 && i % 20 != 0) continue;
      CHECK(rules::check(rule, target(name).abi, prover, {.work = budgets::limit::kRuleProof}).verdict ==
            verify::Verdict::Proved);
      for (size_t dropped = 0; dropped < rule.conditions.size(); ++dropped) {
        rules::Rule wider = rule;
        wider.conditions.erase(wider.conditions.begin() + static_cast<ptrdiff_t>(dropped));
        CHECK(rules::check(wider, target(name).abi, prover, {.work = budgets::limit::kRuleProof}).verdict ==
              verify::Verdict::Refuted);
      }
    }
  }
}

}  // namespace whittle::test
