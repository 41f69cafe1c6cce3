#include "asm/write/rewrite.hpp"

#include <absl/strings/str_replace.h>

#include "common/test.hpp"
#include "isa/syntax.hpp"
#include "support/text.hpp"

namespace whittle::test {
namespace {

/// The file, on one line, once `f` has the steps that `plan` lists between semicolons: old ones by their number, new
/// ones by their text, and its labels before them. Or else why it cannot be written.
std::string rewritten(const std::string& target_name, const std::string& text, const std::string& plan) try {
  const auto module = module_of(target(target_name), absl::StrReplaceAll(text, {{"; ", "\n"}}) + '\n');
  const ir::Function& original = *module->find("f");
  ir::Function changed = original;
  changed.insns.clear();
  for (const std::string& padded : split(plan, ";")) {
    const std::string part(trim(padded));
    if (part.ends_with(':')) {
      changed.labels[part.substr(0, part.size() - 1)] = changed.insns.size();
    } else if (is_digit(part[0])) {
      changed.insns.push_back(original.insns.at(std::stoul(part)));
    } else {
      const size_t place = std::min(changed.insns.size(), original.insns.size() - 1);
      changed.insns.emplace_back(isa::parse_one(*original.isa, part), original.insns[place].statement);
    }
  }
  assembly::check_writable(*module, changed);
  std::vector<std::string> lines = split(assembly::rewrite(*module, {&changed, 1}), "\n");
  for (std::string& line : lines) line = absl::StrReplaceAll(std::string(trim(line)), {{"\t", " "}});
  return fmt::to_string(fmt::join(lines, "; "));
} catch (const Unsupported& limit) {
  return limit.what();
}

std::string repeated(const std::string& part, int count) {
  return fmt::to_string(fmt::join(std::vector(count, part), ""));
}

}  // namespace

TEST_CASE("steps and labels move, and the rest keeps its bytes") {
  CHECK(rewritten("rv32im", "f:; beqz a0,.L1 # test; li a0,1; li a1,2; ret; .L1:; li a0,3; jr ra",
                  "bnez a0, .L1; 4; 5; .L1:; 1; 2; 3") ==
        "f:; bnez a0, .L1; li a0, 3; ret; .L1:; li a0,1; li a1,2; ret");
  CHECK(rewritten("rv32im", "f:; .cfi_startproc; li a0,1 # one; ret; .cfi_endproc", "li a1, 2; 0; li a2, 3; 1") ==
        "f:; .cfi_startproc; li a1, 2; li a0,1 # one; li a2, 3; ret; .cfi_endproc");
}

TEST_CASE("a step that moves takes its line number along") {
  CHECK(rewritten("rv32im", "f:; .loc 1 5 2 view .LVU1; li a0,1; .loc 1 6 2; li a1,2; li a2,3; ret", "1; 2; 0; 3") ==
        "f:; .loc 1 5 2 view .LVU1; .loc 1 6 2; li a1,2; li a2,3; .loc 1 5 2; li a0, 1; .loc 1 6 2; ret");
}

TEST_CASE("call frame directives stay while they are true, and are then made anew") {
  const std::string text =
      "f:; .cfi_startproc; addi sp,sp,-16; .cfi_def_cfa_offset 16; sw s0,12(sp); .cfi_offset 8, -4; li s0,1; "
      "lw s0,12(sp); .cfi_restore 8; addi sp,sp,16; .cfi_def_cfa_offset 0; ret; .cfi_endproc";
  CHECK(rewritten("rv32im", text, "0; 1; li s0, 2; 3; 4; 5") == absl::StrReplaceAll(text, {{"s0,1;", "s0, 2;"}}));
  CHECK(rewritten("rv32im", text, "5") == "f:; .cfi_startproc; ret; .cfi_endproc");
  CHECK(rewritten("rv32im", text, "0; sw s1, 8(sp); li s1, 1; lw s1, 8(sp); 4; 5") ==
        "f:; .cfi_startproc; addi sp,sp,-16; .cfi_def_cfa_offset 16; sw s1, 8(sp); .cfi_offset 9, -8; li s1, 1; lw s1, "
        "8(sp); "
        "addi sp,sp,16; .cfi_def_cfa_offset 0; .cfi_restore 9; ret; .cfi_endproc");
}

TEST_CASE("call frame information that is written as data counts in GCC's units") {
  CHECK(has(rewritten("rv64gc",
                      "f:; .LFB0:; addi sp,sp,-32; .LCFI0:; addi sp,sp,32; ret; .section .debug_frame; .byte 0x4; "
                      ".4byte .LCFI0-.LFB0; .byte 0xe; .byte 0x20; .align 3",
                      "addi sp, sp, -16; sd s0, 8(sp); li s0, 1; ld s0, 8(sp); addi sp, sp, 16; 2"),
            ".byte 0x5; .uleb128 8; .uleb128 2;"));
}

TEST_CASE("call frame information that is written as data is made anew") {
  CHECK(
      rewritten("esp8266",
                "f:; .LFB0:; addi sp,sp,-32; .LCFI0:; addi sp,sp,32; ret; .section .debug_frame; .byte 0x4; .4byte "
                ".LCFI0-.LFB0; "
                ".byte 0xe; .uleb128 0x20; .align 4",
                "addi sp, sp, -16; addi sp, sp, 16; 2") ==
      "f:; .LFB0:; addi a1, a1, -16; .Lframe_f_0:; .LCFI0:; addi a1, a1, 16; .Lframe_f_1:; ret; .section .debug_frame; "
      ".byte 0x4; .4byte .Lframe_f_0-.LFB0; .byte 0xc; .uleb128 1; .uleb128 16; .byte 0x4; .4byte "
      ".Lframe_f_1-.Lframe_f_0; "
      ".byte 0xc; .uleb128 1; .uleb128 0; .align 4");
}

TEST_CASE("notes on the whole frame follow it") {
  CHECK(
      rewritten(
          "arm9",
          ".syntax unified; f:; .fnstart; push {r4,r5,r6,lr}; .save {r4, r5, r6, lr}; bl g; pop {r4,r5,r6,pc}; .fnend",
          "push {r4, lr}; sub sp, sp, #8; 1; add sp, sp, #8; pop {r4, pc}") ==
      ".syntax unified; f:; .fnstart; push {r4, lr}; sub sp, sp, #8; .save {r4, lr}; .pad #8; bl g; add sp, sp, #8; "
      "pop {r4, pc}; .fnend");
  CHECK(rewritten("pic32",
                  ".set noreorder; f:; .frame $sp,8,$31; .mask 0x00010000,-4; addiu $sp,$sp,-8; sw $16,4($sp); jr $31; "
                  "addiu $sp,$sp,8",
                  "jr $ra; nop") == ".set noreorder; f:; .frame $sp,0,$31; .mask 0x00000000,0; jr $ra; nop");
}

TEST_CASE("words of a pool go with their last load") {
  const std::string text =
      ".syntax unified; f:; ldr r0, .L2; ldr r1, .L2+4; ldr r2, .L2+8; bx lr; .align 2; .L2:; .word 256; .word x; "
      ".word y";
  CHECK(rewritten("arm9", text, "mov r0, #256; 1; 2; 3") ==
        ".syntax unified; f:; mov r0, #256; ldr r1, .L2; ldr r2, .L2+4; bx lr; .align 2; .L2:; .word x; .word y");
  CHECK(rewritten("arm9", text, "3") == ".syntax unified; f:; bx lr; .align 2");
  const auto module = module_of(target("arm9"), text);
  CHECK(module->find("f")->bytes() == 28);
  CHECK(module->find("f")->with(0, 1, {}).bytes() == 20);
}

TEST_CASE("the high part of an address keeps a low part, where the linker pairs them") {
  const auto is_refused = [](const std::string& high, const std::string& plan) {
    const std::string text =
        ".set noreorder; f:; " + high + "; lw $4, %lo(x)($2); lw $5, %lo(x+4)($2); jr $31; lw $6, %lo(y)($3)";
    return has(rewritten("pic32", text, plan + "; 3; 4"), "no low part");
  };
  CHECK(is_refused("lui $2, %hi(x)", "0"));
  CHECK(is_refused("lui $2, %HI(x+4)", "0; 1"));
  CHECK(is_refused("lw $2, %got(x)($28)", "0"));
  CHECK_FALSE(is_refused("lui $2, %hi(x)", "0; 1"));
  CHECK_FALSE(is_refused("lui $2, %hi(x-4)", "0; 2"));
  CHECK_FALSE(is_refused("lui $2, %hi(x)", "nop"));
  // The original has none for it either.
  CHECK_FALSE(is_refused("lw $2, %got(z)($28)", "0"));
  // Each relocation of this machine has its whole addend.
  CHECK(has(rewritten("rv32im", "f:; lui a0, %hi(x); lw a1, %lo(x)(a0); ret", "0; 2"), "%hi(x); ret"));
}

TEST_CASE("code that cannot be written is refused") {
  CHECK(has(rewritten("rv32im", "f:; #APP; nop; #NO_APP; ret", "0; 1; nop; 2; 3"), "in its place"));
  CHECK(has(rewritten("arm9", "f:; ldr r0, .L2; b .L3; .L2:; .word 1; .L3:; bx lr", "0; .L3:; 2"), "in its place"));
  const std::string pool = "f:; ldr r0, .L2; bx lr; .align 2; .L2:; .word x";
  CHECK(has(rewritten("arm9-thumb", pool, "0;" + repeated("nop;", 500) + "1"), ".word x"));
  CHECK(has(rewritten("arm9-thumb", pool, "0;" + repeated("nop;", 520) + "1"), "out of reach"));
  const std::string table =
      "f:; push {lr}; bl __gnu_thumb1_case_sqi; .L4:; .byte (.L1-.L4)/2; .byte (.L2-.L4)/2; .L1:; nop; .L2:; pop {pc}";
  CHECK(has(rewritten("arm9-thumb", table, "0; 1;" + repeated("nop;", 126) + ".L2:; 3"), "pop {pc}"));
  CHECK(has(rewritten("arm9-thumb", table, "0; 1;" + repeated("nop;", 127) + ".L2:; 3"), "could not hold a distance"));
}

}  // namespace whittle::test
