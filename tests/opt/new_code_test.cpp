// What new code can hold besides plain steps: literals, multiple accesses, guarded steps and tests of fields.

#include "common/optimized.hpp"
#include "common/tools.hpp"

namespace whittle::test {
namespace {

Optimized shrunk(const std::string& name, const std::string& body, const Command& more) {
  return optimize(name, "f.s", function_text(target(name), (name == "cortex-m0" ? ".syntax unified\n" : "") + body),
                  joined({{"--goal", "size", "--no-constant-time"}, more}));
}

std::string found(const std::string& name, const std::string& expression, const Command& more = {}) {
  const std::string source = "unsigned f(unsigned x, unsigned y) { return " + expression + "; }";
  return optimize(name, "f.c", source, joined({{"--goal", "length", "--effort", "1500"}, more}), "search").code();
}

size_t length_of(const std::string& code) { return static_cast<size_t>(std::ranges::count(code, ';')) + 1; }

/// Two instructions build a constant, and the function has a pool already.
const char* const kBuildsConstant = "movw r0, #0x5678; movt r0, #0x1234; ldr r1, 1f; {} b g; .align 2; 1: .word v";

}  // namespace

TEST_CASE("the search loads a constant from a new literal") {
  CHECK(found("arm9", "0x12345678") == "ldr r0, =0x12345678; bx lr");
  CHECK(length_of(found("cortex-m0", "x + 0x12345678")) == 3);
  CHECK(length_of(found("esp8266", "x + 0x12345678")) == 3);
  CHECK_FALSE(has(found("cortex-m4", "0x12345678", {"--", "-mpure-code"}), "ldr"));
}

TEST_CASE("a new literal gets a pool within reach, and only where code may be read") {
  const auto with = [](const std::string& middle, const Command& more) {
    return shrunk("cortex-m4", fmt::format(fmt::runtime(kBuildsConstant), middle),
                  joined({{"--passes", "load-literals"}, more}));
  };
  const Optimized plain = with("", {});
  CHECK(plain.code().starts_with("ldr.n r0, =0x12345678; "));
  CHECK(has(plain.assembly, ".ltorg"));
  CHECK(with("", {"--", "-mpure-code"}).code() == "unchanged");

  std::string far;
  for (int i = 0; i < 300; ++i) far += "str r2, [r3, #1001];";
  CHECK_FALSE(has(with(far, {}).code(), "ldr.n r0"));

  // Without a literal, the file may have been written for memory that can only be executed.
  const std::string bare = "movw r0, #0x5678; movt r0, #0x1234; b g";
  CHECK(shrunk("cortex-m4", bare, {}).code() == "unchanged");
}

TEST_CASE("a new literal is neither a worked-out address, nor a number that a move can hold") {
  const auto code = [](const std::string& body) {
    return shrunk("cortex-m4", body + "; ldr r1, 1f; b h; .align 2; 1: .word v", {"--passes", "load-literals"}).code();
  };
  CHECK(code("movw r0, #:lower16:g; movt r0, #:upper16:g; sub.w r0, r0, #1").starts_with("ldr.n r0, =g; sub"));
  CHECK(code("adr.w r0, 2f; 2: add r0, r0, #0x10000; add r0, r0, #0x100") == "unchanged");
  for (const std::string number : {"0x1234", "0x00ff00ff", "0xffff00ff"})
    CHECK(code(fmt::format("movw r0, #{0} & 0xffff; movt r0, #{0} >> 16", number)) == "unchanged");
}

TEST_CASE("a section that has no literals may not be able to take one") {
  const auto in_section = [](const std::string& attribute) {
    return optimize("esp8266", "f.c", attribute + " unsigned f(unsigned x) { return x * 0x01010101u; }").code();
  };
  CHECK(has(in_section(""), "0x1010101"));
  CHECK_FALSE(has(in_section("__attribute__((section(\".fast\")))"), "0x1010101"));

  const auto with_flags = [](const std::string& flags) {
    const std::string text =
        ".syntax unified; .section .text, \"ax\"; g: ldr r0, 1f; bx lr; .align 2; 1: .word v\n"
        ".section .text, \"" +
        flags +
        "\", %progbits, unique, 1\n"
        ".type f, %function; f: movw r0, #0x5678; movt r0, #0x1234; bx lr; .size f, .-f\n";
    return optimize("cortex-m4", "f.s", text, {"--goal", "size", "-f", "f"}).assembly;
  };
  CHECK(has(with_flags("ax"), "=0x12345678"));
  CHECK_FALSE(has(with_flags("0x20000006"), "=0x12345678"));
}

TEST_CASE("neighbouring words are loaded and stored by one instruction") {
  const Command plain{"--memory", "plain", "--live-out", "r0"};
  const std::string loads = "ldr r1, [r0]; ldr r2, [r0, #4]; ldr r3, [r0, #8]; adds r0, r1, r2; eors r0, r3; bx lr";
  CHECK(shrunk("cortex-m0", loads, plain).code().starts_with("ldmia r0!, {r1, r2, r3}; "));
  CHECK(shrunk("cortex-m0", "str r1, [r0]; str r2, [r0, #4]; adds r0, #8; bx lr", plain).code() ==
        "stmia r0!, {r1, r2}; bx lr");
  // An interrupt can make it start again, which a device would notice.
  CHECK(shrunk("cortex-m0", loads, {"--memory", "strict", "--live-out", "r0"}).code() == "unchanged");
  // These cores load a single word from a misaligned address.
  CHECK_FALSE(has(shrunk("cortex-m4", loads, plain).code(), "ldm"));
  CHECK(shrunk("arm9", "ldr r0, .L1; ldr r1, .L1+4; ldr r2, .L1+8; b g; .L1: .word 0x11111111, 0x22222223, v", {})
            .code() == "adr r2, .L1; ldm r2, {r0, r1, r2}; b g");
}

TEST_CASE("a branch may skip several instructions") {
  CHECK(found("rv32im", "x < y ? (x - 1) << 2 : x") == "bgeu a0, a1, 1f; addi a1, a0, -1; slli a0, a1, 2; 1:; ret");
}

TEST_CASE("predicated steps may be followed by others, and may share a test") {
  const auto length = [](const std::string& body, const std::string& live_out) {
    return length_of(
        shrunk("arm9", body, {"--passes", "search-function", "--live-out", live_out, "--effort", "1000"}).code());
  };
  CHECK(length("cmp r0, r1; movcc r3, r1; movcs r3, r0; mov r1, r3; mul r0, r2, r1; bx lr", "r0") == 4);
  CHECK(length("cmp r0, #0; movlt r3, #1; movge r3, #0; cmp r3, #0; movne r0, r1; movne r1, r2; bx lr", "r0,r1") == 4);
}

TEST_CASE("the closing branch tests a field against any immediate") {
  const Command options{"--live-out", "none", "--effort", "300", "--passes", "no-if-convert"};
  CHECK(shrunk("arm9", "mov ip, r0, lsr #4; and ip, ip, #15; cmp ip, #9; bne 1f; str r1, [r2]; 1: bx lr", options)
            .code()
            .starts_with("and r0, r0, #240; cmp r0, #144; bne "));
  CHECK(
      shrunk("esp8266", "movi a6, 0xf0; and a5, a2, a6; movi a6, 0xa0; bne a5, a6, 1f; s32i a3, a4, 0; 1: ret", options)
          .code()
          .starts_with("extui a2, a2, 4, 4; bnei a2, 10, "));
}

TEST_CASE("a load that is merely repeated goes, unless each access must stay") {
  const std::string pass = GENERATE("search-slices", "search-function");
  const auto code = [&](const std::string& memory) {
    return shrunk("rv32im", "lw a1, 0(a0); lw a2, 0(a0); add a0, a1, a2; ret",
                  {"--passes", pass, "--live-out", "a0", "--memory", memory})
        .code();
  };
  CHECK(length_of(code("plain")) == 3);
  CHECK(code("strict") == "unchanged");
}

}  // namespace whittle::test
