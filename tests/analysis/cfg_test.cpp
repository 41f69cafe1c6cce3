#include "analysis/cfg.hpp"

#include "asm/read/barriers.hpp"
#include "common/test.hpp"

namespace whittle::test {
namespace {

/// Each node of `f` that jumps, as "STEP KIND SUCCESSORS"; or why its flow is not understood.
std::string jumps_of(const std::string& target_name, const std::string& text) try {
  const auto module = module_of(target(target_name), text);
  const analysis::Cfg cfg(*module->find("f"), module->target);
  constexpr std::array kKinds{"none", "branch", "table", "call", "return", "exit"};
  std::map<size_t, std::string> lines;
  for (const size_t index : cfg.order()) {
    const analysis::Node& node = cfg[index];
    if (node.transfer == analysis::Transfer::None) continue;
    std::string& line = lines[index] = fmt::format("{} {}", index, kKinds.at(static_cast<size_t>(node.transfer)));
    for (const size_t next : node.successors()) line += fmt::format(" {}", next);
    if (node.may_leave) line += " or exit";
  }
  std::string all;
  for (const auto& [index, line] : lines) all += (all.empty() ? "" : "; ") + line;
  return all;
} catch (const Unsupported& limit) {
  return limit.what();
}

/// A letter for each step of `f`: "|" for a fence, "?" if opaque, "p" if pinned, and else ".".
std::string marks_of(const std::string& target_name, const std::string& text) {
  const auto module = module_of(target(target_name), text);
  std::string marks = module->find("f")->obstacle;
  for (const ir::Instruction& step : marks.empty() ? module->find("f")->insns : std::vector<ir::Instruction>()) {
    const char opaque = step.is_fence() ? '|' : '?';
    const char known = step.is_pinned ? 'p' : '.';
    marks += step.is_opaque() ? opaque : known;
  }
  return marks;
}

}  // namespace

TEST_CASE("a jump through a table goes to the labels of that table") {
  const std::string tables = ".section .rodata; .LA: .word .L1, .L2; .LB: .word .L2-.LB, .L3-.LB";
  CHECK(jumps_of("rv32im",
                 "f: la a5, .LA; add a5, a5, a0; lw a5, (a5); jr a5\n"
                 ".L1: la a4, .LB; add a5, a4, a1; lw a5, (a5); add a5, a5, a4; jr a5\n"
                 ".L2: jr a2; .L3: ret\n" +
                     tables) == "3 table 4 9; 8 table 9 10; 9 exit; 10 return");
  // Either table may have been chosen.
  CHECK(jumps_of("rv32im",
                 "f: la a5, .LA; beqz a1, 1f; la a5, .LB; 1: lw a5, (a5); jr a5; .L1: ret; .L2: ret; .L3: ret\n" +
                     tables) == "1 branch 3 2; 4 table 5 6 7 or exit; 5 return; 6 return; 7 return");
  CHECK(jumps_of("pic32",
                 ".set noreorder; f: lw $2, %got($L4)($28); addiu $2, $2, %lo($L4); addu $2, $2, $4; lw $2, ($2)\n"
                 "addu $2, $2, $28; jr $2; nop; $L1: jr $31; nop; .rdata; $L4: .gpword $L1") == "5 table 7; 7 return");
  CHECK(jumps_of("esp8266",
                 ".literal .LC, .L4; f: l32r a3, .LC; addx4 a3, a2, a3; l32i a3, a3, 0; jx a3; .L1: ret\n"
                 ".section .rodata; .L4: .word .L1") == "3 table 4; 4 return");
}

TEST_CASE("a table among the code holds the steps that find it in place") {
  const std::string words =
      "f: cmp r0, #1; ldrls pc, [pc, r0, asl #2]; b .L2; .L4: .word .L1; .word .L2; .L1: nop; .L2: bx lr";
  CHECK(jumps_of("arm9", words) == "1 table 3 4 2; 2 branch 4; 4 return");
  CHECK(marks_of("arm9", words) == ".pp..");
  const std::string row = "addls pc, pc, r0, asl #2; b .L2; b .L1; b .L2; .L1: nop; .L2: bx lr";
  CHECK(jumps_of("arm9", "f: cmp r0, #1;" + row) == "1 table 3 4 2; 2 branch 6; 3 branch 5; 4 branch 6; 6 return");
  CHECK(marks_of("arm9", "f: cmp r0, #1;" + row) == "ppppp..");
  CHECK(has(jumps_of("arm9", "f: cmp r1, #1;" + row), "by its own address"));
  CHECK(has(jumps_of("arm9", "f: cmp r0, #9;" + row), "by its own address"));
  CHECK(jumps_of("arm9-thumb",
                 "f: push {lr}; bl __gnu_thumb1_case_uqi; .L4: .byte (.L1-.L4)/2; .byte (.L2-.L4)/2; .L1: nop; .L2: "
                 "pop {pc}") == "1 table 2 3; 3 return");
}

TEST_CASE("a label whose address is taken is reached by any jump that cannot be told") {
  CHECK(jumps_of("rv32im", "f: la a1, .L1; sw a1, (a0); lw a2, 4(a0); jr a2; .L1: ret") ==
        "3 table 4 or exit; 4 return");
  CHECK(has(jumps_of("rv32im", "f: la a1, .L1; add a1, a1, a0; beqz a2, 1f; 1: jr a1; .L1: nop; ret"), "worked out"));
  CHECK(has(jumps_of("rv32im", "f: la a1, f; add a1, a1, a0; jr a1; nop; ret"), "worked out"));
  CHECK(has(jumps_of("arm9", "f: adr r1, 1f; add pc, r1, r0, lsl #2; 1: b g; b h"), "worked out"));
  CHECK(has(jumps_of("rv32im", "f: la a0, .L1; ret; .L1: ret"), "none of its jumps goes there"));
  CHECK(has(jumps_of("rv32im", "f: jr a0; .L1: nop; ret; .data; t: .word .L1+4"), "reached from elsewhere"));
  CHECK(has(jumps_of("rv32im", "f: nop; .L1: ret; .globl g; g: j .L1"), "reached from elsewhere"));
}

TEST_CASE("calls are told from jumps that link") {
  CHECK(jumps_of("arm9-thumb", "f: push {lr}; bl .L7; nop; .L7: pop {pc}") == "1 branch 3; 3 return");
  CHECK(has(jumps_of("arm9-thumb", "f: push {lr}; bl .L7; pop {pc}; .L7: bx lr"), "calls into its own code"));
  CHECK(jumps_of("arm7", "f: push {lr}; mov lr, pc; bx r0; pop {pc}") == "2 call 3; 3 return");
  CHECK(jumps_of("rv32im", "f: beqz a0, 1f; call __stack_chk_fail; 1: call exit; ret") ==
        "0 branch 2 1; 1 call 2; 2 call 3; 3 return");
  CHECK(jumps_of("arm9", "f: ldr r0, .L9; cmp r1, #0; beq .L1; bl g; .L9: .word 1; .L1: bx lr") ==
        "2 branch 4 3; 3 call; 4 return");
  CHECK(has(jumps_of("arm9", "f: push {lr}; bl print; .asciz \"abc\"; pop {pc}"), "stands among its instructions"));
}

TEST_CASE("a jump that may go to no label, or a label that a callee may jump to, is not followed") {
  const std::string load = "f: la t0, .L1; add t0, t0, a0; lw t0, 0(t0); ";
  const std::string rest = "jr t0; .L2: li a0, 1; ret; .L3: ret; .section .rodata; .L1: .word .L2, .L3";
  CHECK(has(jumps_of("rv32im", load + rest), "table"));
  for (const char* const offset : {"addi t0, t0, 4; ", "add t0, t0, a1; "})
    CHECK(has(jumps_of("rv32im", fmt::format("{}{}{}", load, offset, rest)), "an offset from an entry"));
  CHECK(has(jumps_of("rv32im", "f: la a0, .L2; call g; jr a0; .L2: ret"), "reached from elsewhere"));
}

TEST_CASE("a call within a try block may arrive at its landing pad") {
  const std::string code =
      "f: .LFB: call g; .LB: call g; .LE: ret; .LP: call _Unwind_Resume; .section .gcc_except_table\n";
  CHECK(jumps_of("rv32im", code + ".uleb128 .LB-.LFB; .uleb128 .LE-.LB; .uleb128 .LP-.LFB; .uleb128 0") ==
        "0 call 1; 1 call 3 2; 2 return; 3 call 4");
  CHECK(has(jumps_of("rv32im", code + ".word .LP"), "reached from elsewhere"));
}

TEST_CASE("a loop may have a second way in") {
  const auto module = module_of(
      target("rv32im"), "f: beqz a0, 2f; 1: addi a1, a1, 1; 2: addi a2, a2, -1; bnez a2, 1b; 3: bnez a3, 3b; ret");
  const std::vector<analysis::Loop> loops = analysis::Cfg(module->functions.at(0), module->target).loops();
  REQUIRE(loops.size() == 2);
  CHECK(loops[0].body == std::set<size_t>{1, 2, 3});
  CHECK(loops[0].has_side_entry);
  CHECK_FALSE(loops[1].has_side_entry);
}

TEST_CASE("a hardware loop ends in a branch of no bytes") {
  CHECK(jumps_of("esp32", "f: loopnez a2, 1f; addi a3, a3, 1; addi a4, a4, 2; 1: ret") ==
        "0 branch 4 1; 3 branch 1 4; 4 return");
}

TEST_CASE("the cold part of a function belongs to it") {
  const std::string text =
      ".type f, @function; f: beqz a0, 1f; 2: ret; 1: j .L3\n"
      ".section .text.unlikely; .type f.cold, @function; f.cold: .L3: li a0, 1; j 2b";
  CHECK(jumps_of("rv32im", text) == "0 branch 2 1; 1 return; 2 branch 3; 4 branch 1");
  CHECK(marks_of("rv32im", text) == "..ppp");
}

TEST_CASE("inline assembly and unknown instructions are barriers unless they might jump") {
  CHECK(marks_of("rv32im", "f: nop\n#APP\n1: bnez a0, 1b\nfrob a0\n#NO_APP\nret") == ".|p?|.");
  CHECK(marks_of("arm9", "f: nop\n@ 5 \"a.c\" 1\n@ 0 \"\" 2\nbx lr") == ".||.");
  CHECK(marks_of("rv32im", "f: .insn r 11, 0, 0, a0, a0, a1; ret") == "?.");
  CHECK(marks_of("pic32", ".set noreorder; f: nop; jr $31; mov.d $f0, $f2") == ".p?");
  CHECK(marks_of("arm9", "f: .inst 0xe1a01002; bx lr") == "?.");
  CHECK(has(marks_of("arm9", "f: .inst 0xea000000; nop; bx lr"), "might be a jump"));
  CHECK(has(marks_of("rv32im", "f: jalr a3, %lo(g); ret"), "jalr a3"));
  CHECK(has(marks_of("arm9", "f: vstmdb sp!, {d8}; bx lr"), "unknown instruction"));
  CHECK(has(marks_of("arm9", "f: vpush {d8}; bx lr"), "unknown instruction"));
  CHECK(has(marks_of("arm9", "f: orr pc, r0, #1; bx lr"), "orr pc"));
  CHECK(has(marks_of("rv32im", "f: bfrob a0, 1f; nop; 1: ret"), "reached from elsewhere"));
  CHECK(jumps_of("pic32", ".set noreorder; f: c.lt.s $f0, $f1; bc1t 1f; nop; nop; 1: jr $31; nop") ==
        "2 branch 5 4; 5 return");

  const auto module = module_of(target("rv32im"), "f: nop\n#APP\n1: bnez a0, 1b\n#NO_APP\nret");
  CHECK(ir::listing(assembly::without_fences(*module->find("f"))) ==
        std::vector<std::string>{"nop", "1:", "bnez a0, 1b", "ret"});
}

TEST_CASE("position-independent code keeps its anchors") {
  CHECK(marks_of("arm9", "f: ldr r0, .L2; .LPIC0: add r0, pc, r0; b g(PLT); .L2: .word x-(.LPIC0+8)") == ".p.");
  CHECK(marks_of("rv32im", "f: .LA0: auipc a0, %pcrel_hi(x); addi a0, a0, %pcrel_lo(.LA0); tail g@plt") == "p..");
  CHECK(marks_of("rv32im", "f: 1: auipc a0, %pcrel_hi(x); addi a0, a0, %pcrel_lo(1b); ret") == "pp.");
  CHECK(
      marks_of("pic32",
               ".set noreorder; f: .cpload $25; lw $25, %call16(g)($28); .reloc 1f, R_MIPS_JALR, g; 1: jr $25; nop") ==
      "ppp.pp");
}

TEST_CASE("a call that saves registers stands for what it does, and counts as itself") {
  const auto module = module_of(target("rv32im"), "f: call t0, __riscv_save_1; call g; tail __riscv_restore_1");
  const ir::Function& function = *module->find("f");
  const analysis::Cfg cfg(function, module->target);
  CHECK(cfg[function.insns.size() - 1].transfer == analysis::Transfer::Return);
  CHECK(function.bytes() == 24);
}

}  // namespace whittle::test
