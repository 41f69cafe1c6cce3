#include "common/test.hpp"

namespace whittle::test {
namespace {

int status_of_loops(const std::string& a, const std::string& b, const std::string& memory = "strict") {
  const ScratchFolder scratch;
  const isa::Target& machine = target("rv32im");
  return whittle({"verify", scratch.write("a.s", function_text(machine, a)),
                  scratch.write("b.s", function_text(machine, b)), "-t", "rv32im", "--live-out", "a0", "--memory",
                  memory})
      .status;
}

}  // namespace

TEST_CASE("loops that keep in step are proved") {
  const std::string memory = GENERATE("strict", "plain");
  const std::string sum =
      "li a2, 0; 1: lw t0, 0(a0); slli t0, t0, 1; add a2, a2, t0; addi a0, a0, 4; bne a0, a1, 1b; mv a0, a2; ret";
  CHECK(status_of_loops(
            sum,
            "li a2, 0; 1: lw t1, 0(a0); addi a0, a0, 4; add a2, a2, t1; add a2, a2, t1; bne a0, a1, 1b; mv a0, a2; ret",
            memory) == 0);
  // What a loop leaves alone keeps its value there.
  CHECK(status_of_loops("li t0, 3; 1: mul a0, a0, t0; bltu a0, a1, 1b; ret",
                        "1: slli t1, a0, 1; add a0, a0, t1; bltu a0, a1, 1b; ret", memory) == 0);
  const std::string nested =
      "addi sp, sp, -16; sw ra, 12(sp); sw s0, 8(sp); 1: li s0, 5; 2: call g; addi s0, s0, -1; bnez s0, 2b; "
      "bnez a0, 1b; lw s0, 8(sp); lw ra, 12(sp); addi sp, sp, 16; ret";
  CHECK(status_of_loops(nested, nested, memory) == 0);
  CHECK(status_of_loops("1: j 1b", "1: j 1b", memory) == 0);
}

TEST_CASE("loops that differ on some turn are never proved") {
  const std::string memory = GENERATE("strict", "plain");
  const std::string frame = "addi sp, sp, -16; ";
  const std::string leave = "; addi sp, sp, 16; ret";
  const auto [a, b] = GENERATE_COPY(table<std::string, std::string>({
      // Each pair agrees on the first turn.
      {"li t0, 1; 1: add a0, a0, t0; addi t0, t0, 1; bltu a0, a1, 1b; ret",
       "li t0, 1; 1: addi a0, a0, 1; addi t0, t0, 1; bltu a0, a1, 1b; ret"},
      {"li t0, 0; 1: add a0, a0, t0; addi a0, a0, 1; bltu a0, a1, 1b; ret",
       "li t0, 0; 1: add a0, a0, t0; li t0, 1; add a0, a0, t0; bltu a0, a1, 1b; ret"},
      {"1: addi a0, a0, 1; bltu a0, a1, 1b; ret", "li t0, 1; 1: add a0, a0, t0; mv t0, a2; bltu a0, a1, 1b; ret"},
      {"sw zero, 0(a2); 1: lw t0, 0(a2); sw a1, 0(a2); add a0, a0, t0; bltu a0, a1, 1b; ret",
       "sw zero, 0(a2); 1: lw t0, 0(a2); sw a1, 0(a2); bltu a0, a1, 1b; ret"},
      {frame + "sw zero, 0(sp); 1: lw t0, 0(sp); sw a1, 0(sp); add a0, a0, t0; bltu a0, a1, 1b" + leave,
       frame + "sw zero, 0(sp); 1: sw a1, 0(sp); bltu a0, a1, 1b" + leave},
      {frame + "1: bgeu a0, a1, 2f; sw a0, 0(sp); addi a0, a0, 1; j 1b; 2: lw a0, 0(sp)" + leave,
       frame + "1: bgeu a0, a1, 2f; sw a1, 0(sp); addi a0, a0, 1; j 1b; 2: lw a0, 0(sp)" + leave},
      {frame + "sw s0, 0(sp); 1: lw t0, 0(sp); sw a1, 0(sp); add a0, a0, t0; bltu a0, a1, 1b" + leave,
       frame + "sw s0, 0(sp); 1: sw a1, 0(sp); add a0, a0, s0; bltu a0, a1, 1b" + leave},
      {frame +
           "sw zero, 4(sp); mv t0, sp; 1: sw a1, 0(t0); addi t0, t0, 4; addi a0, a0, -1; bnez a0, 1b; lw a0, 4(sp)" +
           leave,
       frame + "sw zero, 4(sp); mv t0, sp; 1: sw a1, 0(t0); addi t0, t0, 4; addi a0, a0, -1; bnez a0, 1b" + leave},
      // They differ on a way back on which the original stores nothing, or stores a callee-saved register.
      {frame + "1: addi a1, a1, -1; beqz a1, 3f; bne a1, a2, 2f; sw a3, 0(sp); j 1b; 2: j 1b; 3: lw a0, 0(sp)" + leave,
       frame +
           "1: addi a1, a1, -1; beqz a1, 3f; bne a1, a2, 2f; sw a3, 0(sp); j 1b; 2: sw zero, 0(sp); j 1b; 3: lw a0, "
           "0(sp)" +
           leave},
      {frame + "sw zero, 0(sp); 1: lw a0, 0(sp); sw s0, 0(sp); addi a1, a1, -1; bnez a1, 1b" + leave,
       frame + "sw zero, 0(sp); 1: lw a0, 0(sp); sw s1, 0(sp); addi a1, a1, -1; bnez a1, 1b" + leave},
      // The original may never end.
      {"1: bnez a0, 1b; ret", "li a0, 0; ret"},
      {"1: bnez a0, 1b; ret", "li a0, 0; 1: bnez a0, 1b; ret"},
  }));
  INFO(a << " against " << b);
  CHECK(status_of_loops(a, b, memory) != 0);
}

}  // namespace whittle::test
