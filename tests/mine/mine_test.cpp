#include "common/jobs.hpp"
#include "isa/syntax.hpp"
#include "mine/generalise.hpp"
#include "rules/file.hpp"
#include "rules/notation.hpp"
#include "support/text.hpp"

namespace whittle::test {
namespace {

/// The rule as "match => replacement if conditions". Lines and registers are given with ';' between them.
std::string generalised(const std::string& name, const std::string& before, const std::string& after,
                        const std::string& dead) {
  const isa::Isa& isa = *target(name).isa;
  mine::Rewrite rewrite;
  for (const std::string& line : split(before, ";")) rewrite.before.push_back(isa::parse_one(isa, line));
  for (const std::string& line : split(after, ";")) rewrite.after.push_back(isa::parse_one(isa, line));
  for (const std::string& reg : split(dead, "; ")) rewrite.dead.set(isa.register_named(reg, {}));
  verify::Prover prover;
  const std::optional<rules::Rule> rule = mine::generalise(rewrite, {target(name).abi, prover});
  if (!rule) return "none";
  std::string text =
      fmt::format("{} => {}", fmt::join(rules::print(rule->match), "; "), fmt::join(rules::print(rule->replace), "; "));
  for (const rules::Condition& condition : rule->conditions) text += " if " + condition.text;
  return text;
}

constexpr const char* kWastefulCorpus = R"(
  .globl f, g, h
f: addi a2, a0, 8; lw a0, 4(a2); ret
g: addi a3, a1, 100; li a1, 1; lw a0, -20(a3); ret
h: addi a0, a0, 16; lw a0, 0(a0); slli a1, a0, 24; srli a1, a1, 24; ret
)";

}  // namespace

TEST_CASE("a rewrite becomes the widest rule that can be proved") {
  CHECK(generalised("rv32im", "addi a0, a0, 8; lw a0, 4(a0)", "lw a0, 12(a0)", "") ==
        "addi %a, %b, {i}; lw %c, {j}(%a) => lw %c, {i + j}(%b) if dead(%a) || %a == %c if fits(i + j)");
  CHECK(generalised("pic32", "move $v0, $a0; move $a0, $v0", "move $v0, $a0", "") ==
        "move %a, %b; move %b, %a => move %a, %b");
  CHECK(
      generalised("rv32im", "slli a1, a0, 24; srli a1, a1, 24", "andi a1, a0, 255", "").find("andi %c, %b, {-1 >> ") !=
      std::string::npos);
  CHECK(generalised("rv32im", "li a1, 8; mul a0, a2, a1", "slli a0, a2, 3", "a1") ==
        "li %a, {i}; mul %b, %c, %a => slli %b, %c, {ctz(i)} if dead(%a) || %a == %b if %a != %c if popcount(i) == 1");
  CHECK(generalised("arm9", "bic r1, r0, #3; orr r1, r1, #7", "orr r1, r0, #7", "") ==
        "bic %a, %b, #{i}; orr %c, %a, #{j} => orr %c, %b, #{j} if dead(%a) || %a == %c if (j & i) == i");
  CHECK(generalised("arm9-thumb", "ands r0, r1; cmp r0, #0", "ands r0, r1", "C; V") ==
        "ands %a, %b; cmp %a, #0 => ands %a, %b if dead(C) if dead(V)");
}

TEST_CASE("a wrong rewrite gives no rule") {
  CHECK(generalised("rv32im", "addi a1, a0, 8; lw a0, 4(a1)", "lw a0, 12(a0)", "") == "none");
  CHECK(generalised("rv32im", "slli a1, a0, 24; srai a1, a1, 24", "andi a1, a0, 255", "") == "none");
}

TEST_CASE("mining counts each rule's hits, keeps no duplicate, and does not depend on the threads") {
  const ScratchFolder scratch;
  const auto mined = [&](const std::vector<std::string>& more) {
    std::vector<std::string> words{"rules", "mine",   scratch.write("a.s", kWastefulCorpus),
                                   "-t",    "rv32im", "--goal",
                                   "size",  "-o",     scratch / "r.toml"};
    words.insert(words.end(), more.begin(), more.end());
    REQUIRE(whittle(words).status == 0);
    return rules::read_rule_set(scratch / "r.toml", target("rv32im"));
  };
  const rules::RuleSet rule_set = mined({"-j", "1"});
  REQUIRE(rule_set.rules.size() == 2);
  const rules::Evidence& seen = rule_set.rules[0].evidence;
  CHECK(std::tuple(seen.hits, seen.bytes, seen.cycles, seen.instructions) == std::tuple(3, 12, 3, 3));
  CHECK(seen.example == std::vector<std::string>{"addi a2, a0, 8", "lw a0, 4(a2)"});
  CHECK(seen.place == "a.s: f");
  CHECK(whittle({"rules", "check", scratch / "r.toml"}).status == 0);
  CHECK(has(whittle({"rules", "list", scratch / "r.toml"}).out, "3 hits, saving 12 bytes"));
  CHECK(rules::as_text(mined({"-j", "2"})) == rules::as_text(rule_set));
  CHECK(mined({"--min-hits", "2"}).rules.size() == 1);
  CHECK(has(whittle({"rules", "mine", scratch / "a.s", "-t", "rv32im", "-o", scratch / "a.s"}).errors,
            "would overwrite this input"));
}

TEST_CASE("mining a store takes up what its job found, though no window would hold it") {
  const JobFolder job("format = 1\ninputs = [\"a.s\"]\ntargets = [\"pic32\"]\neffort = 300\n");
  job.write("a.s",
            function_text(
                target("pic32"),
                "sll $v0, $a0, 2; addu $v0, $v0, $a0; sll $v0, $v0, 2; addu $v0, $v0, $a0; jr $ra; sll $v0, $v0, 1"));
  REQUIRE(job.batch().status == 0);
  std::vector<std::string> words{"rules",  "mine", job / "job.db", "-t",          "pic32",
                                 "--goal", "size", "-o",           job / "r.toml"};
  // The rule multiplies by 42 and by nothing else.
  CHECK(has(whittle(words).out, "1 more hold only for this code's constants"));
  CHECK_FALSE(has(read_text(job / "r.toml"), "42"));
  words.emplace_back("--all");
  REQUIRE(whittle(words).status == 0);
  const rules::RuleSet rule_set = rules::read_rule_set(job / "r.toml", target("pic32"));
  REQUIRE(rule_set.rules.size() == 1);
  CHECK(rule_set.rules[0].match.size() == 5);
  CHECK(rule_set.rules[0].evidence.bytes == 12);
  CHECK(has(whittle({"rules", "mine", job / "job.db", "-t", "arm9", "-o", job / "r.toml"}).errors,
            "no result for arm9, only for pic32"));
}

TEST_CASE("mining takes what a batch job takes") {
  const JobFolder folder(
      "inputs = ['src/*.c']\ntargets = ['rv32imac', 'pic32']\ncommon_flags = '-DK=1234'\ngoals = ['size']");
  folder.write("src/a.c", "#include <string.h>\nvoid g(int);\nvoid f(int x) { if (x == K) g(0); }");
  folder.write("src/broken.c", "#error no");
  folder.write("build/compile_commands.json", R"([
    {"directory": ".", "file": "../src/a.c", "command": "cc -m64 -DK=1234 -c ../src/a.c -o a.o"},
    {"directory": ".", "file": "../src/broken.c", "arguments": ["cc", "-c", "../src/broken.c"]}])");
  const std::string input = GENERATE("build/compile_commands.json", "job.toml", "src/**/*.c");
  const Outcome outcome = whittle(
      {"rules", "mine", folder / input, "-t", "rv32imac", "--goal", "size", "-o", folder / "r.toml", "--", "-DK=1234"});
  INFO(outcome.errors);
  REQUIRE(outcome.status == 0);
  CHECK(has(outcome.errors, "broken.c is left out"));
  CHECK(rules::read_rule_set(folder / "r.toml", target("rv32imac")).rules.at(0).evidence.place == "a.c: f");
}

TEST_CASE("mining a job reads each input once, and only the functions that the job names") {
  const JobFolder folder("inputs = ['a.s']\ntargets = ['rv32im']\ngoals = ['speed', 'size']\nfunctions = ['f']");
  folder.write("a.s", "f: addi a0, a0, 1\naddi a0, a0, 2\nret\n.globl f, g\ng: addi a0, a0, 3\nret\n");
  const Outcome outcome = whittle({"rules", "mine", folder / "job.toml", "-t", "rv32im", "-o", folder / "r.toml"});
  INFO(outcome.errors << outcome.out);
  CHECK(outcome.out.starts_with("3 instructions;"));
}

}  // namespace whittle::test
