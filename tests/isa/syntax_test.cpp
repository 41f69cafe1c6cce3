#include "isa/syntax.hpp"

#include "common/test.hpp"

namespace whittle::test {
namespace {

/// The instructions that a line stands for, printed again; or why there are none.
std::string reread(const std::string& target_name, std::string_view line) {
  const isa::Parsed parsed = isa::parse(*target(target_name).isa, line);
  std::vector<std::string> texts(parsed.instructions.size());
  std::ranges::transform(parsed.instructions, texts.begin(), isa::print);
  return fmt::format("{}{}", fmt::join(texts, "; "), parsed.problem);
}

}  // namespace

TEST_CASE("instructions are read as compilers and people write them") {
  CHECK(reread("pic32", "ADDU $2,$4,$S8") == "addu $v0, $a0, $fp");
  CHECK(reread("pic32", "addiu $a0, -1") == "addiu $a0, $a0, -1");
  CHECK(reread("pic32", "slt $2,$5,4") == "slti $v0, $a1, 4");
  CHECK(reread("pic32", "li $2,-16777216") == "lui $v0, 0xff00");
  CHECK(reread("pic32", "lw $2,%lo(table+4)($3)") == "lw $v0, %lo(table+4)($v1)");
  CHECK(reread("pic32", "lw $t0, ( $a1 )") == "lw $t0, 0($a1)");
  CHECK(reread("pic32", "div $0,$4,$5") == "div $zero, $a0, $a1");
  CHECK(reread("pic32", "j $31") == "jr $ra");
  CHECK(reread("pic32", "bne $2,$0,$L3") == "bnez $v0, $L3");
  CHECK(reread("rv32im", "li x10, 0x7ffff800") == "lui a0, 0x80000; addi a0, a0, -2048");
  CHECK(reread("rv32im", "andi a0, a0, 0xffffff00") == "andi a0, a0, -256");
  CHECK(reread("rv32im", "addi a0, a0, 'A' + (1 << 2 | 010)") == "addi a0, a0, 77");
  CHECK(reread("rv32im", "addi a0, a0, %lo(0x12345fff)") == "addi a0, a0, -1");
  CHECK(reread("rv32im", "lui a0, %hi(a1)") == "lui a0, %hi(a1)");
  CHECK(reread("rv32im", "jr ra") == "ret");
  CHECK(reread("esp8266", "addi a2, a3, 32639") == "addmi a2, a3, 32512; addi a2, a2, 127");
}

TEST_CASE("a faulty instruction is explained") {
  CHECK(reread("rv32im", "adii a0, a0, 1") == "unknown instruction 'adii'; did you mean 'addi'?");
  CHECK(reread("rv32im", "add a0, a1, a9") == "in 'add a0, a1, a9': unknown register 'a9'; did you mean 'a0'?");
  CHECK(reread("rv32im", "addi a0, a0, 2048") == "in 'addi a0, a0, 2048': 2048 is out of range: -2048 to 2047");
  CHECK(has(reread("rv32im", "li a0, 0x1ffffffff"), "-2147483648 to 4294967295"));
  CHECK(has(reread("rv32im", "sh1add a0, a0, a1"), "unknown instruction 'sh1add'"));
  CHECK(has(reread("pic32", "addu $v0, $a0, $a4"), "unknown register 'a4'"));
  CHECK(has(reread("pic32", "ext $2, $4, 20, 13"), "cannot be encoded"));
  CHECK(has(reread("pic32", "jalr $ra, $ra"), "cannot be encoded"));
  CHECK(has(reread("esp8266", "addi a2, a3, 32640"), "32640 is out of range"));
}

}  // namespace whittle::test
