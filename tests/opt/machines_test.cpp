// What states, pools, windows, short forms and floats ask of `opt`.

#include "common/optimized.hpp"

namespace whittle::test {

TEST_CASE("a windowed function loses its moves and keeps its entry") {
  const Optimized result =
      optimize("esp32", "less.s", read_text(source_path("tests/data/less.esp32.s")), {"--effort", "1500"});
  INFO(result.code());
  CHECK(result.code().starts_with("entry a1, 32; "));
  CHECK_FALSE(has(result.code(), "mov "));
  CHECK_FALSE(has(result.code(), "mov.n "));
  CHECK(result.functions[0]["best"]["instructions"] <= 6);
}

TEST_CASE("new code avoids what one of the target's assemblers lacks") {
  const std::string shift = "unsigned f(unsigned v, unsigned n) { return v << (n & 3) * 8; }";
  CHECK(has(optimize("esp8266", "f.c", shift).code(), "ssa8b"));
  CHECK_FALSE(has(optimize("esp32", "f.c", shift).code(), "ssa8b"));
}

TEST_CASE("unoptimized float code is read and written back") {
  const Optimized result =
      optimize("rv32gc", "show.c", read_text(source_path("tests/data/show_float.c")), {"--", "-O0"});
  CHECK(result.functions[0]["status"] == "changed");
  CHECK(has(result.code(), "fcvt.d.s"));
}

TEST_CASE("a float constant is built where that costs less than loading it") {
  const auto optimized = [](const std::string& type, const std::string& number) {
    return optimize("rv32gc", "f.c", fmt::format("{0} f({0} x) {{ return x + {1}; }}", type, number),
                    {"--goal", "size"});
  };
  const Optimized round = optimized("float", "1.5f");
  CHECK(has(round.code(), "fmv.w.x"));
  CHECK_FALSE(has(round.assembly, ".word"));
  CHECK(has(optimized("double", "7").code(), "fcvt.d.w"));
  CHECK(optimized("double", "0.1").code() == "unchanged");
}

TEST_CASE("each function of a file is written in its own state and syntax") {
  const Optimized result = optimize("arm7", "f.s",
                                    ".arm\n.globl f\nf: add r0, r0, #1; add r0, r0, #1; bx lr\n"
                                    ".thumb\n.globl g\n.thumb_func\ng: add r0, #1; add r0, #1; bx lr\n");
  CHECK(result.code(0) == "add r0, r0, #2; bx lr");
  CHECK(result.code(1).starts_with("adds r0, "));
  CHECK(result.functions[1]["best"]["bytes"] == 4);
  CHECK(has(result.assembly, ".syntax divided"));
}

TEST_CASE("a literal goes with its last load, unless others read it") {
  const std::string f = ".globl f\nf: ldr r1, .L1; and r0, r0, r1; bx lr\n";
  const std::string pool = ".L1: .word 0xffffff00\n";
  const Optimized alone = optimize("arm9", "f.s", f + pool, {"--live-out", "r0"});
  CHECK(alone.code() == "bic r0, r0, #255; bx lr");
  CHECK_FALSE(has(alone.assembly, ".word"));
  const Optimized shared =
      optimize("arm9", "f.s", f + ".globl g\ng: ldr r0, .L1; bx lr\n" + pool, {"-f", "f", "--live-out", "r0"});
  CHECK(shared.code() == alone.code());
  CHECK(has(shared.assembly, pool));
}

TEST_CASE("a change that would put a literal out of reach is taken back") {
  // Two quick instructions take the place of a slow one, between a load and a literal at the limit of its reach.
  const auto status = [](int gap) {
    const std::string text = fmt::format(
        ".syntax unified\n.globl g\n.thumb_func\ng: ldr r0, .L1; bx lr\n"
        ".globl f\n.thumb_func\nf: ldr r0, .L1; bx lr\n.size f, .-f\n.space {}\n.balign 4\n.L1: .word 0x10000\n",
        gap);
    return optimize("arm7-thumb", "f.s", text, {"-f", "f", "--live-out", "r0", "--effort", "600"}).functions[0];
  };
  const nlohmann::json near = status(100);
  const nlohmann::json far = status(1016);
  CHECK(near["best"]["bytes"] > near["original"]["bytes"]);
  CHECK(has(far["reason"].dump(), "out of reach"));
}

TEST_CASE("a constant that is built and no longer loaded leaves no high part for the linker to complain of") {
  // To drop the `lui` from the annulled slot gains nothing by itself.
  const std::string text = R"(
      .set noreorder
      .globl f
f:    addiu $sp, $sp, -24
      sw $31, 20($sp)
      beql $5, $0, .L2
      lui $2, %hi(.LC0)
      move $2, $0
.L1:  lw $31, 20($sp)
      jr $31
      addiu $sp, $sp, 24
.L2:  jal g
      lw $5, %lo(.LC0)($2)
      b .L1
      addiu $2, $2, 1
      .size f, .-f
      .section .rodata.cst4,"aM",@progbits,4
      .align 2
.LC0: .word 0x4c000000
)";
  const std::string assembly = optimize("pic32", "f.s", text, {"--effort", "100"}).assembly;
  INFO(assembly);
  CHECK(has(assembly, "%hi(") == has(assembly, "%lo("));
}

TEST_CASE("a live flag may be a constant") {
  const std::string text =
      ".syntax unified; .thumb; .thumb_func\nf: subs r3, r0, r1; lsls r3, r3, #16; lsrs r3, r3, #16; lsls r3, r3, #16; "
      "asrs r3, r3, #16; movs r0, r3; bx lr";
  CHECK(optimize("arm9-thumb", "f.s", text, {"--live-out", "r0,C", "--effort", "30"}).code() != "unchanged");
}

TEST_CASE("registers are chosen so that short forms fit") {
  const Optimized result =
      optimize("rv32imac", "f.s", "f: lw t0, 0(a0); lw t1, 4(a0); xor t0, t0, t1; sw t0, 8(a0); ret",
               {"--goal", "size", "--live-out", "none"});
  CHECK(result.functions[0]["original"]["bytes"] == 18);
  CHECK(result.functions[0]["best"]["bytes"] == 10);
}

TEST_CASE("a gain that rests on an unconfirmed timing says so") {
  const std::string twice = "f: mull a2, a2, a3; mull a4, a3, a3; add a2, a2, a4; ret";
  CHECK(optimize("esp8266", "f.s", twice, {"--live-out", "a2"}).functions[0]["gain_unconfirmed"] == true);
  CHECK(optimize("rv32im", "f.s", "f: addi a0, a0, 1; addi a0, a0, 1; ret").functions[0]["gain_unconfirmed"] == false);
}

}  // namespace whittle::test
