#include "common/optimized.hpp"

namespace whittle::test {

TEST_CASE("multiplying by 42 on the PIC32") {
  const Optimized result =
      optimize("pic32", "mul42.c", read_text(source_path("bench/kernels/mul42.c")), {"--effort", "1000"});
  CHECK(result.code() == "li $v0, 42; jr $ra; mul $v0, $a0, $v0");
  const nlohmann::json& function = result.functions[0];
  CHECK(function["original"]["cycles"] == 6);
  CHECK(function["best"]["cycles"] == 4);
  CHECK(function["best"]["simulated_cycles"] == 4);
  CHECK(function["best"]["bytes"] == 12);
  CHECK(has(function["runners_up"].dump(), "mflo"));
}

TEST_CASE("short code is found, with its constants, registers and delay slot") {
  const std::string verb = GENERATE("opt", "search");
  const auto [name, source, length] = GENERATE(table<std::string, std::string, int>({
      {"rv32im", "u32 f(u32 v) { return v - 3456; }", 3},
      {"rv32im", "u32 f(u32 p, u32 q) { return p < q ? 139 : 11; }", 4},
      {"rv32im", "u64 f(u64 p, u64 q) { return p + q; }", 5},
      {"rv32im", "u64 f(u64 p) { return p >> 32 | p << 32; }", 4},
      {"rv32im", "int f(int v) { return v < 0 ? -512 : 511; }", 3},
      {"rv32im", "u32 f(unsigned char v) { return v > 127; }", 2},
      {"rv32imb", "u32 f(u32 v) { return v + 7004; }", 3},
      {"rv32imb", "u32 f(u32 p, u32 q) { return p > q ? p - q : 0; }", 3},
      {"rv32imb", "u32 f(u32 v) { return (v & 0x00100800) == 0x800; }", 4},
      {"rv64gc", "u64 f(u64 v) { return (u32)(v << 5); }", 3},
      {"rv64gc", "u64 f(u32 v) { return v >> 7 & 0xfffff; }", 3},
      {"rv64gc", "long f(int a, int b) { return (int)((long)a ^ b); }", 2},
      {"rv64gcb", "u64 f(u64 v) { return v * 0x100000001; }", 3},
      {"pic32", "u32 f(u32 v) { return v & 0xffc0007f; }", 3},
      {"pic32", "u64 f(u64 v) { return v << 11; }", 4},
      {"pic32", "u64 f(u32 p, u32 q) { return (u64)p * q; }", 4},
      {"pic32", "long long f(int v) { return v >> 31; }", 3},
      {"rv32im", "u32 f(u32 p, u32 q) { return p & 0xfff00000 ? q : 0; }", 4},
      {"arm9", "u64 f(u32 a, u32 b, u32 c, u32 d) { return (u64)(b + d + (a + c < a)) << 32 | (a + c); }", 3},
      {"arm7", "u32 f(u32 p, u32 q) { return p >= q ? p - q : 0; }", 3},
      {"arm9", "int f(int p, int q) { return p == q ? 0 : p < q ? 1 : -1; }", 5},
      {"arm9-thumb", "u32 f(u32 v) { return v != 0; }", 3},
      {"cortex-m0", "u32 f(u32 p, u32 q) { return p > q ? p : q; }", 4},
      {"esp8266", "u32 f(u32 v, u32 n) { return v << (32 - (n & 3) * 8 - 1) << 1; }", 3},
      {"esp32", "int f(int v) { return v > 511 ? 511 : v < -512 ? -512 : v; }", 3},
      {"m4k-be", "u32 f(u32 v) { return (v & 0xff00ff) << 8 | (v >> 8 & 0xff00ff); }", 2},
  }));
  INFO(verb << " for " << name << ": " << source);
  const Optimized result = optimize(name, "f.c", "typedef unsigned u32; typedef unsigned long long u64;\n" + source,
                                    {"--goal", "length", "--effort", "1500", "--no-constant-time"}, verb);
  const nlohmann::json& function = result.functions[0];
  CHECK((verb == "opt" || function["status"] == "changed"));
  CHECK(function[function["status"] == "changed" ? "best" : "original"]["instructions"] <= length);
}

TEST_CASE("the goal and the core decide what is best") {
  const std::string source = "unsigned f(unsigned x) { return x * 10; }";
  CHECK(has(optimize("rv32im", "f.c", source).code(), "mul"));
  CHECK(optimize("rv32im", "f.c", source, {"--cpu", "ibex"}).code() == "unchanged");
  CHECK(has(optimize("rv32im", "f.c", source, {"--cpu", "ibex", "--goal", "length"}).code(), "mul"));
}

TEST_CASE("code with memory accesses is improved in place") {
  CHECK(
      optimize("rv32im", "f.s",
               "f: addi a2, a1, -16; lw a3, 0(a0); andi a2, a2, -16; sw a3, 4(a0); addi a2, a2, 16; sw a2, 8(a0); ret")
          .code() == "lw a2, 0(a0); andi a3, a1, -16; sw a2, 4(a0); sw a3, 8(a0); ret");
  CHECK(optimize("pic32", "f.s",
                 ".set noreorder\nf: lw $t0, 0($a0); addu $t0, $t0, $a1; move $v0, $t0; sw $a1, 4($a0); jr $ra; nop")
            .code() == "lw $t0, 0($a0); sw $a1, 4($a0); jr $ra; addu $v0, $t0, $a1");
}

TEST_CASE("a private frame goes") {
  const Optimized result = optimize("pic32", "f.c", "int f(int a, int b) { int c = a + b; return c - a; }",
                                    {"--", "-O0", "-g", "-fomit-frame-pointer"});
  CHECK(result.code() == "jr $ra; move $v0, $a1");
  CHECK(optimize("rv32im", "f.c", "int f(int a, int b) { int c = a + b; return c - a; }",
                 {"--", "-O0", "-g", "-fomit-frame-pointer"})
            .code() == "mv a0, a1; ret");
}

TEST_CASE("what can only be deliberate stays") {
  const std::string waste = "addi a0, a0, 1; addi a0, a0, 1; ";
  CHECK(optimize("rv32im", "f.s", "f: nop; sw a1, 0(a1); " + waste + "ret").code() ==
        "nop; sw a1, 0(a1); addi a0, a0, 2; ret");
  CHECK(has(optimize("rv32im", "f.s", "f: addi sp, sp, -16; sw zero, 4(sp); " + waste + "addi sp, sp, 16; ret").code(),
            "sw zero, 4(sp)"));
  CHECK(has(optimize("rv32im", "f.s", "f: lw t0, 0(a1); " + waste + "ret").code(), "lw t0, 0(a1)"));
  CHECK(has(optimize("rv32im", "f.s", "f: fence; " + waste + "ret").code(), "fence"));
  CHECK(has(optimize("rv32im", "f.c", "int f(int a) { volatile int v = a; return v; }", {"--memory", "plain"}).assembly,
            "lw"));
  CHECK(has(optimize("pic32", "f.c", "int f(int a, int b) { return a / b + b + b + b + b + b; }").assembly, "teq"));
}

TEST_CASE("an interrupt handler gains no multiply") {
  const auto code = [](const std::string& exit) {
    return optimize("pic32", "f.s",
                    ".set noreorder\nf: sll $k0, $k1, 2; sll $t0, $a0, 2; addu $t0, $t0, $a0; sll $t0, $t0, 2; addu "
                    "$t0, $t0, $a0; sll $t0, $t0, 1; sw $t0, 0($a1); " +
                        exit)
        .code();
  };
  CHECK(has(code("jr $ra; nop"), "mul"));
  CHECK_FALSE(has(code("eret"), "mul"));
}

TEST_CASE("a function that its own file calls clobbers nothing that is live there") {
  const std::string callee =
      "g: sll $v0, $a0, 2; addu $v0, $v0, $a0; sll $v0, $v0, 2; addu $v0, $v0, $a0; sll $v0, $v0, 1; jr $ra\n";
  const auto code = [&](const std::string& after) {
    return optimize("pic32", "f.s",
                    callee + ".globl f\nf: move $t9, $ra; mult $a0, $a1; mflo $a2; jal g; " + after +
                        "; move $ra, $t9; jr $ra")
        .code();
  };
  CHECK(has(code("mult $a0, $a2; mflo $v1"), "mul"));
  CHECK(code("mflo $v1") == "unchanged");
}

TEST_CASE("reserved registers are never scratch") {
  const std::string source = "unsigned f(unsigned x) { return x * 10; }";
  CHECK(optimize("rv32im", "f.c", source).code() == "li a1, 10; mul a0, a0, a1; ret");
  CHECK(optimize("rv32im", "f.c", source, {"--reserve", "a1", "--", "-ffixed-a2"}).code() ==
        "li a3, 10; mul a0, a0, a3; ret");
}

TEST_CASE("timing that depends on data is not added, or with --no-constant-time is flagged") {
  const std::string halves = "f: mul $t0, $a0, $a1; mul $t1, $a0, $a2; addu $v0, $t0, $t1; jr $ra";
  CHECK(optimize("pic32", "f.s", halves, {"--no-constant-time"}).functions[0]["gains_data_timing"] == true);
  CHECK(optimize("pic32", "f.s", halves).functions[0]["gains_data_timing"] == false);
}

TEST_CASE("a function that cannot be handled is passed through, with the reason") {
  const std::string body = "addiu $v0, $a0, 1; addiu $v0, $v0, 1; jr $ra\n";
  const auto [text, reason] = GENERATE_COPY(table<std::string, std::string>({
      {"f: jalx g; " + body, "f.s:1: unknown instruction 'jalx'"},

      {"f: # whittle: skip\n" + body, "marked 'whittle: skip'"},
      {"#APP\nf: " + body, "inline assembly"},
      {"f: .word 0; " + body, "the directive '.word'"},

      {".set mips32\nf: " + body, "allows fewer instructions"},
      {".set at=$t0\nf: " + body, "the spec does not describe it"},
      {"f: nop; .L1: " + body + ".data\n.word .L1\n", "none of its jumps goes there"},
      {"f: " + body + ".data\n.word f+4\n", "can be reached from elsewhere"},
      {"f: sw $a0, -4($sp); " + body, "beyond the stack pointer"},
      {"fast_path: " + body, "--skip"},
  }));
  const Optimized result = optimize("pic32", "f.s", text, {"--skip", "fast_*"});
  INFO(result.functions.dump());
  CHECK(result.assembly == text);
  CHECK(has(result.functions.at(0).at("reason").dump(), reason));
}

TEST_CASE("no instruction is added that the file's own architecture lacks") {
  const Optimized result =
      optimize("rv32imb", "f.c", "int f(int a, int b) { return a & ~b; }", {"--", "-march=rv32im"});
  CHECK_FALSE(has(result.assembly, "andn"));
}

}  // namespace whittle::test
