#include "ir/literals.hpp"

#include "common/optimized.hpp"
#include "common/test.hpp"
#include "term/walk.hpp"

namespace whittle::test {
namespace {

/// Runs the steps of `f`, which has no branch, and gives what `Literals` makes of its last load: a number, or "memory".
std::string last_load(const std::string& target_name, const std::string& text) {
  const auto module = module_of(target(target_name), text);
  const ir::Function* const function = module->find("f");
  REQUIRE(function != nullptr);
  std::map<isa::Reg, term::Term> registers;
  std::string result = "no load";
  for (const ir::Instruction& step : function->insns) {
    const isa::Effect effect = effect_of(module->literals->aligned(step.instruction));
    term::Substitution now;
    for (const auto& [reg, value] : registers) now.set(function->isa->registers[reg].value, value);
    for (const isa::Access& access : effect.accesses) {
      if (access.is_store) continue;
      const std::optional<term::Term> literal = module->literals->load(now(access.address), access.bytes());
      if (literal) now.set(access.value, *literal);
      result = literal && literal->is_const() ? std::to_string(literal->value()) : "memory";
    }
    for (const auto& [reg, value] : effect.writes) registers[reg] = now(value);
  }
  return result;
}

/// An address that is 4 bytes past .LC0 if the linker puts that at 0x5a4, and else .LC0 itself.
constexpr const char* kSelfDependent =
    ".globl f; f: lui a0, %hi(.LC0); addi a0, a0, %lo(.LC0); andi t0, a0, 0x7fc; addi t0, t0, -0x5a4; seqz t0, t0\n"
    "slli t0, t0, 2; add a0, a0, t0; lw a0, 0(a0); ret\n"
    ".section .rodata; .balign 2048; .zero 1444; .align 2; .LC0: .word 11; .word 22\n";

}  // namespace

TEST_CASE("each target's way to a literal is recognised") {
  const std::string data = "\n.section .rodata; .align 3; .LC0: .word 11, 22";
  CHECK(last_load("rv32im", "f: lui a5, %hi(.LC0); lw a0, %lo(.LC0)(a5); ret" + data) == "11");
  CHECK(last_load("rv32im", "f: lui a5, %hi(.LC0); lw a0, %lo(.LC0+4)(a5); ret" + data) == "22");
  CHECK(last_load("rv32im", "f: lui a5, %hi(.LC0+4); addi a5, a5, %lo(.LC0+4); lbu a0, -4(a5); ret" + data) == "11");
  CHECK(last_load("rv32im", "f: lla a5, .LC0; lw a0, 4(a5); ret" + data) == "22");
  CHECK(last_load("rv32im", "f: lw a0, .LC0; ret" + data) == "11");
  CHECK(last_load("pic32", "f: lui $2, %hi(.LC0); lw $2, %lo(.LC0+4)($2); jr $31" + data) == "22");
  CHECK(last_load("m4k-be", "f: lui $2, %hi(.LC0); lbu $2, %lo(.LC0+3)($2); jr $31" + data) == "11");
  for (const std::string name : {"arm7", "arm9", "arm7-thumb", "cortex-m0"})
    CHECK(last_load(name, "f: ldr r0, .L1+4; bx lr; .align 2; .L1: .word 11, 22") == "22");
  CHECK(last_load("arm7", "f: ldr r0, .L1; ldr r0, [r0, #4]; bx lr; .L1: .word .LC0" + data) == "22");
  for (const std::string name : {"esp8266", "esp32"})
    CHECK(last_load(name, ".literal .LC0, 11, 22; f: l32r a2, .LC0+4; ret") == "22");
}

TEST_CASE("an address is a literal's only if it is so wherever the literal lies") {
  CHECK(last_load("rv32im", kSelfDependent) == "memory");
  const std::string data = "\n.section .rodata; .align 2; .LC0: .word 11, 22";
  // At this alignment, a carry into the high part may come between the two words.
  CHECK(last_load("rv32im", "f: lui a5, %hi(.LC0); lw a0, %lo(.LC0+4)(a5); ret" + data) == "memory");
  CHECK(last_load("rv32im", "f: lla a5, .LC0; add a5, a5, a0; lw a0, (a5); ret" + data) == "memory");
  CHECK(last_load("rv32im", "f: lla a5, .LC0; lw a0, 6(a5); ret" + data) == "memory");
  CHECK(last_load("rv32im", "f: lla a5, .LC0; lw a0, -4(a5); ret" + data) == "memory");
  // Only a directive shows that a label is aligned.
  const std::string rounds = "f: lla a5, .LC0; andi a5, a5, -4; lw a0, (a5); ret; .section .rodata; ";
  CHECK(last_load("rv32im", rounds + ".align 2; .LC0: .word 11") == "11");
  CHECK(last_load("rv32im", rounds + ".byte 1; .size x, 1; .LC0: .word 11") == "memory");
  CHECK(last_load("rv32im", rounds + ".byte 1; .text; .section .rodata; .LC0: .word 11") == "memory");
}

TEST_CASE("code that depends on where its literal lies keeps its result") {
  const ScratchFolder scratch;
  const Optimized result = optimize("rv32im", "in.s", kSelfDependent, {"--live-out", "a0"});
  CHECK(has(whittle({"run", scratch.write("out.s", result.assembly), "-t", "rv32im", "-f", "f"}).out, "a0 = 22 "));
}

TEST_CASE("data that may change is no literal") {
  const std::string load = "f: lla a5, .LC0; lw a0, 4(a5); ret\n";
  const std::string words = "; .align 3; .LC0: .word 11, 22\n";
  CHECK(last_load("rv32im", load + ".section .rodata" + words) == "22");
  CHECK(last_load("rv32im", load + ".data" + words) == "memory");
  CHECK(last_load("rv32im", load + ".section .rodata.x, \"aw\"" + words) == "memory");
  CHECK(last_load("rv32im", load + ".weak .LC0; .section .rodata" + words) == "memory");
  CHECK(last_load("rv32im", load + "g: sw a0, .LC0+4, t0; ret; .section .rodata" + words) == "memory");
  CHECK(last_load("rv32im", load + ".reloc .LC0+4, R_RISCV_32, g; .section .rodata" + words) == "memory");
  CHECK(last_load("rv32im", load + ".section .rodata; .reloc .+4, R_RISCV_32, g" + words) == "memory");
  // The linker may put another file's entry between two of a mergeable section.
  CHECK(last_load("rv32im", load + ".section .rodata.cst8, \"aM\", @progbits, 8" + words) == "22");
  CHECK(last_load("rv32im", load + ".section .rodata.cst4, \"aM\", @progbits, 4" + words) == "memory");

  const std::string pooled = "f: ldr r0, .L1; bx lr\n";
  CHECK(last_load("arm9", pooled + ".L1: .word 11") == "11");
  CHECK(last_load("arm9", pooled + ".L1: .word 11; g: str r0, .L1; bx lr") == "memory");
  CHECK(last_load("arm9", pooled + ".size f, .-f; .globl x; x: .type x, %object; .L1: .word 11") == "memory");
  CHECK(last_load("arm9", pooled + ".size f, .-f; .reloc ., R_ARM_ABS32, g; .L1: .word 11") == "memory");
  CHECK(
      last_load("esp8266", ".literal .LC0, 11; .literal .LC1, .LC0; f: l32r a3, .LC1; s32i a2, a3, 0; l32r a2, .LC0") ==
      "memory");
}

}  // namespace whittle::test
