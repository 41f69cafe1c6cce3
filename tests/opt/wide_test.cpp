// What is particular to the code of a 64-bit machine.

#include "common/optimized.hpp"
#include "common/tools.hpp"

namespace whittle::test {
namespace {

std::string code_for(const std::string& file, const std::string& text, const std::string& goal = "length") {
  return optimize("rv64gc", file, text, {"--goal", goal, "--effort", "200", "--no-constant-time"}).code();
}

std::string in_assembly(const std::string& body) { return code_for("f.s", function_text(target("rv64gc"), body)); }

}  // namespace

TEST_CASE("an argument is taken to be sign-extended only if its type says so") {
  // GCC 12 extends the result.
  const std::string larger = code_for("f.c", "unsigned f(unsigned a, unsigned b) { return a > b ? a : b; }");
  CHECK((larger != "unchanged" && !has(larger, "sext.w")));
  CHECK(code_for("f.c", "long f(long a, int b) { return (int)(a | b); }") == "unchanged");
  CHECK(code_for("f.c", "long f(struct s { int x; } a) { return a.x; }") == "unchanged");
  CHECK(in_assembly("or a0, a0, a1; sext.w a0, a0; ret") == "unchanged");
}

TEST_CASE("an extension in a loop goes if every way to it has extended the value") {
  const auto with_step = [](const std::string& step) {
    return in_assembly("lw a4, 0(a0); 1: lw a3, 0(a2); xor a4, a4, a3; sext.w a4, a4; sd a4, 0(a1); ld a2, 8(a2); " +
                       step + "; bnez a2, 1b; ret");
  };
  const std::string extended = with_step("addiw a4, a4, 1");
  CHECK((extended != "unchanged" && !has(extended, "sext.w")));
  const std::string plain = with_step("addi a4, a4, 1");
  CHECK((plain == "unchanged" || has(plain, "sext.w") || has(plain, "addiw")));
}

TEST_CASE("a wide constant is made in place if that is smaller than its literal") {
  const Optimized result =
      optimize("rv64gc", "f.c", "long f(void) { return 0x5555555555555555; }", {"--goal", "size", "--effort", "200"});
  CHECK_FALSE(has(result.code(), "ld "));
  CHECK(result.functions.at(0).at("best").at("bytes") <= 16);
}

TEST_CASE("a wide division by a constant becomes a product, which the prover confirms") {
  const std::string type = GENERATE("unsigned long", "long", "unsigned", "int");
  const std::string operation = GENERATE("/ 7", "% 1000");
  const std::string code = code_for("f.c", fmt::format("{0} f({0} x) {{ return x {1}; }}", type, operation), "speed");
  INFO(type << operation << ": " << code);
  CHECK(has(code, "mul"));
  CHECK_FALSE((has(code, "div") || has(code, "rem")));
}

TEST_CASE("an access just before another, or before a literal, is no part of it") {
  CHECK(code_for("f.s", function_text(target("rv64gc"), "lla a0, .LC0; lbu a0, -1(a0); ret") +
                            ".section .rodata; .byte 5; .LC0: .byte 1\n")
            .find("li ") == std::string::npos);
  const std::string sum = function_text(
      target("rv64gc"), "lbu a1, 1(a0); lbu a2, 0(a0); or a3, a1, a2; and a0, a1, a2; add a0, a0, a3; ret");
  const std::vector<std::string> options{"--memory", "plain",  "--live-out", "a0",
                                         "--goal",   "length", "--effort",   "200"};
  CHECK(optimize("rv64gc", "f.s", sum, options, "search").functions.at(0).at("best").at("instructions") == 4);
}

TEST_CASE("numbers of 64 bits are taken whole, and wider ones refused") {
  const ScratchFolder scratch;
  const std::string file = scratch.write("f.s", function_text(target("rv64gc"), "ret"));
  const auto run = [&](const std::string& number) {
    return whittle({"run", file, "-t", "rv64gc", "--args=" + number});
  };
  CHECK(has(run("-9223372036854775808").out, "0x8000000000000000"));
  CHECK(has(run("0xffffffffffffffff").out, "0xffffffffffffffff"));
  CHECK(has(run("-9223372036854775809").errors, "does not fit in 64 bits"));
}

TEST_CASE("a function's size keeps the alignment of the widest data that follows it") {
  const auto bytes = [](const std::string& data) {
    const std::string text =
        ".globl f, g; .p2align 3\nf: addi a0, a0, 1; addi a0, a0, 1; addi a0, a0, 1; addi a0, a0, 1; ret\n"
        ".size f, .-f\ng: ret\n" +
        data + '\n';
    const nlohmann::json f =
        optimize("rv64gc", "f.s", text, {"--goal", "size", "--live-out", "a0", "--effort", "30"}).functions.at(0);
    return 10 - f.at(f.at("best").is_null() ? "original" : "best").at("bytes").get<int>();
  };
  CHECK(bytes(".half 1") == 6);
  CHECK(bytes(".word 1") % 4 == 0);
  CHECK(bytes(".p2align 2; .word 1") == 6);
  CHECK(bytes(".p2align 2; .dword 1") == 0);
}

}  // namespace whittle::test
