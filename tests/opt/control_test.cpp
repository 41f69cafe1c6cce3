// Candidates that load, store and branch.

#include "common/optimized.hpp"

namespace whittle::test {
namespace {

std::string shortest(const std::string& name, const std::string& source, std::vector<std::string> options = {}) {
  options.insert(options.end(), {"--goal", "length", "--effort", "400"});
  return optimize(name, "f.s", function_text(target(name), source), options).code();
}

}  // namespace

TEST_CASE("an offset and a step of the base go into the access") {
  CHECK(shortest("rv32im", "addi a1, a0, 12; lw a0, 8(a1); ret", {"--live-out", "a0"}) == "lw a0, 20(a0); ret");
  CHECK(shortest("arm9", "strh r1, [r0]; add r0, r0, #2; bx lr") == "strh r1, [r0], #2; bx lr");
  CHECK(shortest("arm7", "lsl r1, r1, #1; add r0, r0, r1; ldrb r0, [r0]; bx lr", {"--live-out", "r0"}) ==
        "ldrb r0, [r0, r1, lsl #1]; bx lr");
}

TEST_CASE("a load is narrowed only in plain memory") {
  const std::string field = "lw $t0, 4($a0); srl $t0, $t0, 16; jr $ra; andi $v0, $t0, 255";
  CHECK(shortest("pic32", field, {"--memory", "plain"}) == "jr $ra; lbu $v0, 6($a0)");
  CHECK(shortest("m4k-be", field, {"--memory", "plain"}) == "jr $ra; lbu $v0, 5($a0)");
  CHECK(has(shortest("pic32", field), "lw "));
}

TEST_CASE("only the bits that are stored are computed") {
  CHECK(shortest("rv32im", "andi t0, a1, 255; addi t0, t0, 1; sb t0, 0(a0); tail g") ==
        "addi t0, a1, 1; sb t0, 0(a0); tail g");
  CHECK(shortest("rv32im", "andi a1, a1, 255; addi a1, a1, 1; sb a1, 0(a0); tail g") == "unchanged");
}

TEST_CASE("a comparison goes into the branch that reads it") {
  CHECK(shortest("rv32im", "sltu t0, a0, a1; beqz t0, 1f; tail g; 1: tail h").starts_with("bgeu a0, a1, 1f; "));
  CHECK(shortest("esp8266", "movi a9, 64; and a9, a2, a9; bnez a9, 1f; j g; 1: j h").starts_with("bbsi a2, 6, 1f; "));
  CHECK(shortest("arm9", "and r0, r0, r1; cmp r0, #0; bne 1f; b g; 1: b h").starts_with("ands r0, "));
}

TEST_CASE("branches go, and come unless timing must not depend on data") {
  CHECK(shortest("pic32", "beqz $a2, 1f; move $v0, $a0; move $v0, $a1; 1: jr $ra; nop", {"--constant-time"}) ==
        "move $v0, $a0; jr $ra; movn $v0, $a1, $a2");
  const std::string select = "sltu a2, a0, a1; neg a2, a2; xor a0, a0, a1; and a0, a0, a2; xor a0, a0, a1; ret";
  const Optimized branchy =
      optimize("rv32im", "f.s", "1: nop\n.globl f\nf: " + select,
               {"--goal", "length", "--live-out", "a0", "--effort", "1000", "--no-constant-time"});
  CHECK(branchy.functions[0]["best"]["instructions"] == 3);
  CHECK(branchy.functions[0]["gains_data_timing"] == true);
  CHECK(has(branchy.assembly, "\n2:"));
  CHECK_FALSE(has(shortest("rv32im", select, {"--live-out", "a0"}), "1f"));
}

TEST_CASE("a loop is improved, unless it may be there to take time") {
  const std::string twice = "addi a1, a1, -1; addi a1, a1, -1; bnez a1, 1b; ret";
  CHECK(shortest("rv32im", "1: sw a1, 0(a0); addi a0, a0, 4; " + twice) != "unchanged");
  CHECK(shortest("rv32im", "1: add a0, a0, a2; " + twice) != "unchanged");
  CHECK(shortest("rv32im", "1: " + twice) == "unchanged");
  CHECK(shortest("rv32im", "1: sw a1, 0(a0); " + twice) == "unchanged");
  // The first comparison has no part in the count, though it sets the same flags.
  const std::string with_flags = "sub r1, r1, #1; subs r1, r1, #1; bne 1b; bx lr";
  CHECK(shortest("arm9", "1: cmp r0, r2; subhs r0, r0, r2; " + with_flags) != "unchanged");
  CHECK(shortest("arm9", "1: " + with_flags) == "unchanged");
}

TEST_CASE("a load under a condition takes the slot of a branch-likely") {
  CHECK(has(shortest("pic32", "bltz $a1, 1f; nop; lh $a1, 2($a0); 1: move $v0, $a1; jr $ra; nop"),
            "bgezl $a1, 1f; lh $a1, 2($a0); 1:"));
}

}  // namespace whittle::test
