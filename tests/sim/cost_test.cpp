// The figures here are those of the cores' manuals, which the files in isa-specs/cores cite.

#include "sim/cost.hpp"

#include "common/test.hpp"
#include "ipa/contracts.hpp"
#include "isa/catalog.hpp"
#include "sim/machine.hpp"

namespace whittle::test {
namespace {

using term::Bits;

struct Timed {
  sim::Cost modelled;
  sim::Outcome simulated;
};

Timed time_on(const isa::Target& machine, std::string_view body, const std::vector<Bits>& arguments = {}) {
  const auto module = module_of(machine, function_text(machine, body));
  const sim::Model model(machine);
  const ir::Function& function = module->functions.at(0);
  const linker::Image image = linker::link(function);
  Timed timed;
  timed.simulated = sim::Machine(model, image).call(image.symbols.at("f"), arguments, {});
  REQUIRE(timed.simulated.stop == sim::Stop::Returned);
  if (!analysis::Cfg(function, machine).has_loop())
    timed.modelled = sim::cost_of(model, function, ipa::contracts_of(*module, {}).at("f"));
  return timed;
}

constexpr Bits kWide = 0x12345678;

}  // namespace

TEST_CASE("the ways to multiply by 42 on the M4K") {
  // The cycles if v0 is not used at once, and if it is; in the simulator for `x`, and in the model for any x.
  const auto [body, x, bytes, cycles, until_used, modelled] =
      GENERATE(table<std::string, Bits, unsigned, int, int, int>({
          {"li $v0, 42; jr $ra; mul $v0, $a0, $v0", kWide, 12, 4, 5, 4},
          {"li $v0, 42; jr $ra; mul $v0, $v0, $a0", 1000, 12, 4, 5, 5},
          {"li $v0, 42; jr $ra; mul $v0, $v0, $a0", kWide, 12, 5, 6, 5},
          {"li $v0, 42; mult $a0, $v0; jr $ra; mflo $v0", kWide, 16, 4, 5, 4},
          {"li $v0, 42; mult $v0, $a0; jr $ra; mflo $v0", kWide, 16, 4, 5, 4},
          {"sll $v0, $a0, 2; addu $v0, $v0, $a0; sll $v0, $v0, 2; addu $v0, $v0, $a0; jr $ra; sll $v0, $v0, 1", kWide,
           24, 6, 6, 6},
      }));
  INFO(body);
  const Timed timed = time_on(target("pic32"), body, {x});
  CHECK(timed.simulated.cycles == cycles);
  CHECK(timed.simulated.cycles + timed.simulated.result_wait == until_used);
  CHECK(timed.modelled.cycles == modelled);
  CHECK(timed.modelled.until_used == modelled + until_used - cycles);
  CHECK(timed.modelled.bytes == bytes);
}

TEST_CASE("the M4K's interlocks") {
  const auto [body, a0, a1, cycles] = GENERATE(table<std::string, Bits, Bits, int>({
      {"lw $t0, 0($a0); addu $t1, $t0, $t0", 0, 0, 3},
      {"lw $t0, 0($a0); nop; addu $t1, $t0, $t0", 0, 0, 3},
      {"lw $t0, 0($a0); sw $t0, 4($a0)", 0, 0, 3},
      {"clz $t0, $a0; ext $t0, $t0, 1, 2; seb $t0, $t0; movn $t1, $t0, $t0", 0, 0, 4},
      {"mult $a0, $a1; mflo $t0", kWide, 0x7fff, 2},
      {"mult $a0, $a1; mflo $t0", 1, 0x8000, 3},
      {"mult $a0, $a1; madd $a0, $a1; madd $a0, $a1", 1, 5, 3},
      {"mult $a0, $a1; mult $a0, $a1; mult $a0, $a1", 1, kWide, 5},
      {"mfhi $t0; addu $t1, $t0, $t0", 0, 0, 3},
      {"mthi $a0; mfhi $t0", 0, 0, 2},
      {"mul $t0, $a0, $a1; nop", kWide, 3, 3},
      {"mul $t0, $a0, $a1; addu $t1, $t0, $t0", 3, kWide, 5},
      {"divu $zero, $a0, $a1; mflo $t0", 0xff, kWide, 13},
      {"divu $zero, $a0, $a1; mflo $t0", 0xffff, 3, 20},
      {"divu $zero, $a0, $a1; mflo $t0", 0xffffff, 3, 27},
      {"divu $zero, $a0, $a1; mult $a0, $a1", kWide, 3, 34},
      {"div $zero, $a0, $a1; mflo $t0", 100, 3, 13},
      {"div $zero, $a0, $a1; mflo $t0", 0xffffff9c, 3, 14},
      {"div $zero, $a0, $a1; mflo $t0", 0x80000000, 3, 35},
      {"bnel $a0, $zero, 1f; nop; 1:", 0, 0, 2},
      {"beq $a0, $zero, 1f; nop; nop; 1:", 0, 0, 2},
  }));
  INFO(body);
  CHECK(time_on(target("pic32"), body + "; jr $ra; nop", {a0, a1}).simulated.cycles == cycles + 2);
}

TEST_CASE("the Cortex-M4 overlaps neighbouring loads and folds IT, and the Cortex-M7 starts two instructions at once") {
  const auto [name, body, cycles] = GENERATE(table<std::string, std::string, int>({
      {"cortex-m4", "ldr r2, [r0]", 2},
      {"cortex-m4", "ldr r2, [r0]; ldr r3, [r1]; ldr ip, [r1, #4]", 4},
      {"cortex-m4", "ldr r2, [r0]; ldr r3, [r2]", 4},
      {"cortex-m4", "ldr r2, [r0]; adds r0, #4; ldr r3, [r1]", 5},
      {"cortex-m4", "ldr r2, [r0]; str r2, [r1]", 3},
      {"cortex-m4", "cmp r0, #1; it ne; addne r0, #1", 2},
      {"cortex-m4", "cmp r0, #256; it ne; addne r0, #1", 3},
      {"cortex-m4", "umull r2, r3, r0, r1", 1},
      {"cortex-m3", "umull r2, r3, r0, r1", 5},
      {"cortex-m7", "adds r0, #1; adds r1, #1; adds r2, r0, #1; adds r3, r1, #1", 2},
      {"cortex-m7", "adds r0, #1; adds r0, #1; adds r0, #1; adds r1, #1", 3},
      {"cortex-m7", "mul r2, r0, r0; mul r3, r1, r1; adds r0, #1", 2},
  }));
  INFO(name << ": " << body);
  const auto time_of = [&](const std::string& code) { return time_on(target(name), code + "bx lr", {0x1000, 0x2000}); };
  const Timed timed = time_of(body + "; ");
  CHECK(timed.simulated.cycles - time_of("").simulated.cycles == cycles);
  CHECK(timed.modelled.cycles == static_cast<double>(timed.simulated.cycles));
}

TEST_CASE("a jump to an instruction that lies in two words takes a cycle more") {
  const auto cycles = [](const std::string& name, const std::string& body) {
    return time_on(target(name), body).simulated.cycles;
  };
  const auto aligned = cycles("rv32imac", "j 1f; nop; 1: xori a0, a0, 1; ret");
  CHECK(cycles("rv32imac", "j 1f; 1: xori a0, a0, 1; ret") == aligned + 1);
  CHECK(cycles("rv32imac", "j 1f; 1: addi a0, a0, 1; ret") == aligned);
  CHECK(cycles("cortex-m4", "b 1f; 1: eor r0, r0, #1; bx lr") ==
        cycles("cortex-m4", "b 1f; nop; 1: eor r0, r0, #1; bx lr") + 1);
}

TEST_CASE("the RV32 cores' timings") {
  using Figures = std::array<int, 4>;
  const std::array cores{"ibex", "ibex-maxperf", "cv32e40p", "hazard3"};
  const auto [body, a1, cycles] = GENERATE(table<std::string, Bits, Figures>({
      {"add t0, a0, a1; sll t0, t0, a1", 9, {2, 2, 2, 2}},
      {"lw t0, 0(a0)", 0, {2, 1, 1, 1}},
      {"lw t0, 0(a0); add t1, t0, t0", 0, {3, 3, 3, 3}},
      {"lw t0, 0(a0); sw t0, 4(a0)", 0, {4, 3, 3, 2}},
      {"lw t0, 0(a0); sw a0, 4(t0)", 0, {4, 3, 3, 3}},
      {"bnez a0, 1f; 1:", 0, {1, 1, 1, 1}},
      {"beqz a0, 1f; nop; 1:", 0, {3, 2, 3, 2}},
      {"j 1f; 1:", 0, {2, 2, 2, 2}},
      {"mv ra, ra", 0, {1, 1, 2, 1}},
      {"mul t0, a0, a1", 0, {3, 1, 1, 1}},
      {"mulhsu t0, a0, a1", 0, {4, 2, 5, 1}},
      {"divu t0, a0, a1", 0x80000000, {38, 38, 3, 18}},
      {"remu t0, a0, a1", 0, {2, 2, 35, 18}},
      {"div t0, a0, a1", 1, {38, 38, 34, 19}},
      // Hazard3 mispredicts the first and the last of the four backward branches.
      {"1: addi a1, a1, -1; bnez a1, 1b", 4, {14, 11, 14, 10}},
  }));
  for (size_t i = 0; i < cores.size(); ++i) {
    INFO(body << " on " << cores[i]);
    CHECK(time_on(isa::Catalog().target("rv32im", cores[i]), body + "; ret", {0, a1}).simulated.cycles ==
          cycles[i] + 2);
  }
}

TEST_CASE("the timings of the ARM7 and ARM9") {
  const auto [body, r1, arm7, arm9] = GENERATE(table<std::string, Bits, int, int>({
      {"add r0, r0, r1, lsl #2; add r0, r0, r0, lsl r1", 0, 3, 3},
      {"ldr r2, [r0]; add r2, r2, #1", 0, 4, 3},
      {"ldrb r2, [r0]; add r2, r2, #1", 0, 4, 4},
      {"ldrh r2, [r0], #2; add r3, r0, #1", 0, 4, 2},
      {"cmp r1, #0; ldrne r2, [r0]; add r2, r2, #1", 0, 3, 3},
      {"cmp r1, #0; ldrne r2, [r0]; add r2, r2, #1", 1, 5, 4},
      {"cmp r1, #0; ldr r2, [r0]; movne r2, #1", 0, 5, 3},
      {"cmp r1, #0; bne 1f; 1:", 0, 2, 2},
      {"cmp r1, #0; bne 1f; 1:", 1, 4, 4},
      {"mul r2, r0, r1", 0xffffff80, 2, 2},
      {"mul r2, r0, r1; add r2, r2, #1", kWide, 6, 4},
      {"muls r2, r0, r1", 0x100, 3, 4},
      {"mul r2, r0, r1; mla r3, r0, r1, r2", 1, 5, 4},
      {"umull r2, r3, r0, r1", 0xffffff80, 6, 3},
      {"stmia r0, {r1-r3}; ldmia r0, {r1-r3}; add r3, r3, #1", 0, 10, 8},
      {"ldmia r0, {r1, r2}; add r3, r3, #1", 0, 5, 3},
      {"ldr r2, =0x12345678; add r2, r2, #1", 0, 4, 3},
  }));
  INFO(body);
  CHECK(time_on(target("arm7"), body + "; bx lr", {0, r1}).simulated.cycles == arm7 + 3);
  CHECK(time_on(target("arm9"), body + "; bx lr", {0, r1}).simulated.cycles == arm9 + 3);
}

TEST_CASE("the timings of the Cortex-M0 and of the Xtensa cores") {
  const auto [name, core, body, cycles] = GENERATE(table<std::string, std::string, std::string, int>({
      {"arm9", "", "smlabb r0, r1, r2, r0; smlatt r0, r1, r2, r0; bx lr", 5},
      {"cortex-m0", "", "ldr r1, [r0]; muls r1, r0; str r1, [r0]; bx lr", 8},
      {"cortex-m0", "", "push {r4, lr}; pop {r4, pc}", 9},
      {"cortex-m0", "cortex-m0plus", "push {r4, lr}; cmp r0, #0; beq 1f; 1: pop {r4, pc}", 11},
      {"esp8266", "", "l32i a3, a2, 0; beqz a3, 1f; nop; 1: ret", 8},
      {"esp32", "", "entry a1, 16; l32i a3, a2, 0; beqz a3, 1f; nop; 1: retw", 12},
  }));
  INFO(body);
  CHECK(time_on(isa::Catalog().target(name, core), body).simulated.cycles == cycles);
}

TEST_CASE("the model takes the mean of the paths, and the slowest timing that known bits allow") {
  const sim::Cost branchy =
      time_on(target("rv32im"), "beqz a0, 1f; addi a0, a0, 1; addi a0, a0, 1; addi a0, a0, 1; 1: ret").modelled;
  CHECK(branchy.cycles == 5);
  CHECK(branchy.bound == 6);
  CHECK(time_on(target("pic32"), "andi $a1, $a1, 255; jr $ra; mul $v0, $a0, $a1").modelled.cycles == 4);
  CHECK(time_on(target("pic32"), "div $zero, $a0, $a1; jr $ra; mflo $v0").modelled.cycles == 35);
  CHECK(time_on(target("pic32"), "andi $a0, $a0, 0xffff; divu $zero, $a0, $a1; jr $ra; mflo $v0").modelled.cycles ==
        21);
}

TEST_CASE("flash wait states slow every fetch") {
  const ScratchFolder scratch;
  const std::string slow = scratch.write("m4k.toml", "format = 1\n[core]\nextends = \"m4k\"\nwait_states = 2\n");
  const Timed timed = time_on(isa::Catalog({slow}).target("pic32"), "addu $v0, $a0, $a1; jr $ra; nop");
  CHECK(timed.simulated.cycles == 9);
  CHECK(timed.modelled.cycles == 9);
}

}  // namespace whittle::test
