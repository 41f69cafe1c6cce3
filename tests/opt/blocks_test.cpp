// Changes to the shape of a function. Its stores keep it from being searched whole.

#include "common/optimized.hpp"
#include "support/text.hpp"

namespace whittle::test {
namespace {

Optimized reshaped(const std::string& name, const std::string& body, const std::string& goal,
                   std::vector<std::string> options = {}) {
  options.insert(options.end(), {"--goal", goal, "--effort", "150"});
  return optimize(name, "f.s", function_text(target(name), body), options);
}

std::string smallest(const std::string& name, const std::string& body) { return reshaped(name, body, "size").code(); }

size_t occurrences(const std::string& text, const std::string& part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

/// The instructions from the target of the last branch back through that branch and `slots` more.
size_t last_loop_length(const nlohmann::json& code, size_t slots) {
  std::map<std::string, size_t> labels;
  size_t count = 0;
  size_t length = 0;
  for (const std::string line : code) {
    if (line.ends_with(':')) {
      labels[line.substr(0, line.size() - 1)] = count;
      continue;
    }
    ++count;
    std::string label = line.substr(line.rfind(' ') + 1);
    if (is_digit(label[0]) && label.ends_with('b')) label.pop_back();
    if (line.starts_with('b') && labels.contains(label)) length = count + slots - labels.at(label);
  }
  return length;
}

}  // namespace

TEST_CASE("code that is only jumped to moves to the jump") {
  const std::string code = smallest("rv32im", "beqz a1, 2f; 1: sw a1, 0(a0); tail g; 2: lw a1, 4(a0); j 1b");
  CHECK_FALSE(has(code, "j "));
  CHECK(code.starts_with("bnez a1, "));
}

TEST_CASE("a way whose values decide a branch goes past it") {
  const std::string code = smallest("rv32im", "beqz a1, 1f; sw a1, 0(a0); 1: bnez a1, 2f; tail g; 2: tail h");
  CHECK(code.starts_with("beqz a1, 3f; "));
  CHECK(has(code, "3:; tail g"));
}

TEST_CASE("two ways share the tail that they have in common, in whatever order") {
  const std::string code = smallest("rv32im",
                                    "beqz a1, 1f; lw a4, 0(a0); addi a2, a2, 9; xori a3, a3, 5; j 2f;"
                                    "1: lh a4, 0(a0); xori a3, a3, 5; addi a2, a2, 9; 2: tail g");
  CHECK(occurrences(code, "xori") == 1);
  CHECK(occurrences(code, "addi") == 1);
}

TEST_CASE("an arm runs before its branch where that saves a jump, unless it touches memory") {
  const std::string arms = "beqz a1, 1f; lw a2, 0(a0); j 2f; 1: {}; 2: tail g";
  CHECK(smallest("rv32im", fmt::format(fmt::runtime(arms), "li a2, 5")).starts_with("li a2, 5; beqz a1, "));
  CHECK(smallest("rv32im", fmt::format(fmt::runtime(arms), "lh a2, 0(a3)")) == "unchanged");
}

TEST_CASE("arms run under predicates, with a call last") {
  const std::string code = smallest("arm9",
                                    "push {r4, lr}; cmp r1, #0; bne 2f; str r2, [r0]; 1: pop {r4, pc};"
                                    "2: mov r0, r3; bl g; b 1b");
  CHECK(has(code, "streq r2, [r0]; movne r0, r3; blne g; pop"));
  CHECK_FALSE(has(smallest("arm9", "cmp r1, #0; beq 1f; subs r2, r2, #1; str r2, [r0]; 1: b g"), "strne"));
}

TEST_CASE("a branch tests the compares themselves, and not their truth in a register") {
  const std::string code =
      reshaped("arm9",
               "cmp r0, #36; movls ip, #0; movhi ip, #1; cmp r1, #1; orreq ip, ip, #1;"
               "cmp ip, #0; beq 1f; str r2, [r3]; ldr r0, [r3]; cmp r0, #9; movlt r0, #0; 1: bx lr",
               "size", {"--no-constant-time"})
          .code();
  CHECK_FALSE(has(code, "ip"));
}

TEST_CASE("an instruction and its twin under the opposite predicate are one") {
  CHECK(
      has(smallest("arm9", "cmp r1, #0; addlt r1, r1, #60; strge r1, [r0]; strlt r1, [r0]; b g"), "; str r1, [r0]; "));
}

TEST_CASE("an extension goes if only a later block's narrow store reads it") {
  CHECK_FALSE(
      has(smallest("pic32", "seb $t0, $a1; beqz $a2, 1f; nop; sw $a2, 4($a0); 1: sb $t0, 0($a0); j g; nop"), "seb"));
  CHECK(has(reshaped("pic32", "seb $t0, $a1; beqz $a2, 1f; nop; sw $a2, 4($a0); 1: sh $t0, 0($a0); j g; nop", "size")
                .assembly,
            "seb"));
}

TEST_CASE("a small diamond becomes arithmetic") {
  const std::string code = smallest("rv32im", "lw t0, 0(a0); srli t0, t0, 31; beqz t0, 1f; addi a1, a1, -1; 1: tail g");
  CHECK_FALSE(has(code, "beqz"));
}

TEST_CASE("what each turn of a loop makes alike is made before it") {
  const std::string code = reshaped("rv32im",
                                    "1: lw t0, 0(a0); addi a0, a0, 4; lui t1, 77; xor t0, t0, t1;"
                                    "sw t0, 0(a2); bne a0, a1, 1b; tail g",
                                    "speed")
                               .code();
  CHECK(code.starts_with("lui "));
  CHECK(code.find("lui ") < code.find(':'));
}

TEST_CASE("a short loop is unrolled for speed only, and not if timing must not depend on data") {
  const std::string fill = "ldr r1, [r1]; ldr r2, [r2]; ldr r3, [r3]; 1: str r2, [r0], #4; cmp r0, r1; bne 1b; b g";
  CHECK(occurrences(reshaped("arm9", fill, "speed", {"--no-constant-time"}).code(), "str") == 2);
  CHECK(reshaped("arm9", fill, "size", {"--no-constant-time"}).code() == "unchanged");
  CHECK(reshaped("arm9", fill, "speed").code() == "unchanged");
}

TEST_CASE("a step from after a branch waits in a load's shadow") {
  const Optimized result = reshaped("rv32im",
                                    "j 2f; 1: sb t0, 0(a1); addi a1, a1, 1; 2: lbu t0, 0(a0); addi a0, a0, 1;"
                                    "bnez t0, 1b; tail g",
                                    "speed", {"--no-constant-time"});
  CHECK(result.functions[0]["best"]["cycles"] < result.functions[0]["original"]["cycles"]);
}

TEST_CASE("the slot of a branch back is filled from the head of its loop") {
  const std::string code =
      reshaped("pic32", "1: lw $t0, 0($a0); sw $t0, 0($a1); lw $a0, 4($a0); bnez $a0, 1b; nop; j g; nop", "speed")
          .code();
  CHECK(has(code, "bnezl $a0, 2b; lw $t0, 0($a0)"));
}

TEST_CASE("a sum that a loop carries moves into the accumulator") {
  const std::string source =
      "long long f(int n, const int* a, const short* b) {"
      "  long long sum = 0; for (; n > 0; n--) sum += (long long)*a++ * *b++; return sum; }";
  const Optimized result = optimize("pic32", "f.c", source, {"--effort", "1000", "--no-constant-time", "--", "-Os"});
  CHECK(last_loop_length(result.functions[0]["best"]["code"], 1) == 7);
}

}  // namespace whittle::test
