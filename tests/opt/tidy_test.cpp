// Changes that look across blocks. Most functions here have a call, a loop or a barrier, so that they are not searched
// whole.

#include "common/optimized.hpp"

namespace whittle::test {
namespace {

std::string tidied(const std::string& name, const std::string& body, std::vector<std::string> options = {}) {
  options.insert(options.end(), {"--effort", "60"});
  return optimize(name, "f.s", function_text(target(name), body), options).code();
}

}  // namespace

TEST_CASE("a value that a register holds already is not made again") {
  const std::string code =
      tidied("rv32im", "li a1, 7; 1: sw a1, 0(a0); addi a0, a0, 4; bltu a0, a2, 1b; li a1, 7; tail g");
  CHECK(code == "li a1, 7; 1:; sw a1, 0(a0); addi a0, a0, 4; bltu a0, a2, 1b; tail g");
}

TEST_CASE("a reload goes, unless the frame is shared") {
  const auto code = [](const std::string& between) {
    return tidied("rv32im",
                  "addi sp, sp, -16; sw a0, 8(sp); " + between +
                      "beqz a1, 1f; addi a2, a2, 1; 1: lw a0, 8(sp); addi sp, sp, 16; tail g",
                  {"--memory", "plain"});
  };
  CHECK(code("").starts_with("beqz a1, 1f; "));
  CHECK_FALSE(has(code(""), "8(sp)"));
  CHECK(code("sw sp, 0(a3); ") == "unchanged");
}

TEST_CASE("a register that is no longer used is no longer saved") {
  const std::string unused =
      "addi sp, sp, -16; sw s0, 12(sp); {}1: lw s0, 0(a0); addi a0, s0, 4; bnez s0, 1b; lw s0, 12(sp); addi sp, sp, "
      "16; ret";
  CHECK_FALSE(has(tidied("rv32im", fmt::format(fmt::runtime(unused), "")), "s0"));
  const std::string with_notes = ".cfi_startproc; " +
                                 fmt::format(fmt::runtime(unused), ".cfi_def_cfa_offset 16; .cfi_offset s0, -4; ") +
                                 "; .cfi_endproc";
  const Optimized noted = optimize("rv32im", "f.s", function_text(target("rv32im"), with_notes), {"--effort", "60"});
  CHECK_FALSE(has(noted.assembly, "s0"));
}

TEST_CASE("a live range takes the register that saves a copy or a long form, through a loop") {
  const std::string sum = "li t1, 0; 1: lw t2, 0(a1); add t1, t1, t2; addi a1, a1, 4; bne a1, a2, 1b; mv a0, t1; ret";
  const Optimized result =
      optimize("rv32imac", "f.s", "f: " + sum, {"--goal", "size", "--live-out", "a0", "--effort", "60"});
  CHECK_FALSE(has(result.code(), "mv "));
  CHECK(result.functions[0]["best"]["bytes"] == 14);
}

TEST_CASE("no value is newly kept across a call in a register that the ABI lets the callee change") {
  const Optimized result =
      optimize("rv32im", "f.s",
               "g: addi a0, a0, 1; ret\n.globl f\nf: addi sp, sp, -16; sw ra, 12(sp); li t3, 77; sw t3, 0(a1); "
               "call g; li t3, 77; add a0, a0, t3; sw t3, 4(a0); lw ra, 12(sp); addi sp, sp, 16; ret");
  const std::string& text = result.assembly;
  CHECK(has(text.substr(text.find("call")), ", 77"));
}

TEST_CASE("a jump to a return is a return") {
  CHECK(has(tidied("rv32im", "beqz a1, 1f; sw a1, 0(a0); j 2f; 1: fence; 2: ret"), "sw a1, 0(a0); ret; "));
}

TEST_CASE("an empty delay slot is filled from either way that its branch goes") {
  CHECK(has(
      tidied("pic32", "beqz $a0, 1f; nop; addiu $t0, $a1, 4; sw $t0, 0($a0); sync; 1: j g; nop", {"--goal", "size"}),
      "1f; addiu $t0, $a1, 4; "));
  const std::string code = tidied("pic32", "beqz $a0, 1f; nop; sync; 1: sw $a1, 0($a2); sync; j g; nop");
  CHECK(code.starts_with("beqzl $a0, 2f; sw $a1, 0($a2); sync; "));
}

}  // namespace whittle::test
