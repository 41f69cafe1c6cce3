// What is particular to the code of the Cortex-M3 and its successors.

#include "common/optimized.hpp"
#include "common/tools.hpp"

namespace whittle::test {
namespace {

std::string improved(const std::string& name, const std::string& body, const std::vector<std::string>& options) {
  return optimize(name, "f.s", function_text(target(name), body), options).code();
}

}  // namespace

TEST_CASE("an instruction sets dead flags to be short, and takes low registers for that") {
  const std::vector<std::string> options{"--goal", "size", "--live-out", "r0", "--passes", "rename-registers"};
  CHECK(improved("cortex-m4", "eor r0, r0, r1; bx lr", options) == "eors r0, r0, r1; bx lr");
  CHECK(improved("cortex-m4", "cmp r2, r3; eor r0, r0, r1; it eq; moveq r0, r1; bx lr", options) == "unchanged");
  CHECK(improved("cortex-m4", "ldr ip, [r0]; add r0, r1, ip, lsl #2; bx lr", options) ==
        "ldr r0, [r0]; add r0, r1, r0, lsl #2; bx lr");
}

TEST_CASE("a comparison with zero goes into its branch, and a small literal into an instruction") {
  const std::vector<std::string> options{"--goal", "size", "--live-out", "r0", "--effort", "100", "--installed-rules"};
  CHECK(improved("cortex-m3", "cmp r0, #0; beq 1f; str r0, [r1]; str r1, [r0]; 1: bx lr", options)
            .starts_with("cbz r0, "));
  CHECK(improved("cortex-m3", "ldr r0, =0x1234; bx lr", options) == "movw r0, #0x1234; bx lr");
}

TEST_CASE("a claim of the search allows for a core that starts two instructions at once") {
  const Outcome outcome = whittle({"search", "-t", "cortex-m7", "-e", "(x + y) ^ (z - x)", "--use", "add,sub,eor"});
  INFO(outcome.out << outcome.errors);
  CHECK(has(outcome.out, "lower bound: 2 cycles"));
}

TEST_CASE("code that crosses between the security states, and vector code, are left alone") {
  const ScratchFolder scratch;
  const std::string source = scratch.write("a.c", R"(
    #define SUM (x ^ y) + ((x & y) << 1)
    int plain(int x, int y) { return SUM; }
    #ifdef __ARM_FEATURE_MVE
    #include <arm_mve.h>
    void vector(int32_t *p, int x, int y) { vstrwq_s32(p, vdupq_n_s32(SUM)); }
    #else
    typedef int __attribute__((cmse_nonsecure_call)) Callback(int);
    int __attribute__((cmse_nonsecure_entry)) entry(int x, int y) { return SUM; }
    int calls(Callback *f, int x, int y) { return f(SUM) + 1; }
    #endif)");
  const auto report = [&](const std::string& name, const std::string& flag) {
    const std::string out = whittle({"opt", source, "-t", name, "--effort", "100", "--", flag}).out;
    CHECK(has(out, " -> 2 instructions"));
    return out;
  };
  for (const std::string name : {"cortex-m23", "cortex-m33"}) {
    const std::string out = report(name, "-mcmse");
    CHECK(has(out, "entry: left as it is: it enters, leaves or calls out of the secure state"));
    CHECK(has(out, "calls: left as it is: it enters, leaves or calls out of the secure state"));
  }
  CHECK(has(report("armv8-m.main+dsp+fp.dp", "-march=armv8.1-m.main+mve.fp+fp.dp"),
            "vector: left as it is: it has instructions of the M-profile Vector Extension"));
}

TEST_CASE("a handler that aligns the stack pointer still does") {
  const std::string source = "void g(void); __attribute__((interrupt)) void f(void) { g(); g(); }";
  const Optimized result = optimize("cortex-m3", "f.c", source, {"--effort", "30"});
  CHECK(std::regex_search(result.assembly, std::regex("bic\\s.*#7")));
  const ScratchFolder scratch;
  const auto file = [&](const std::string& name, const std::string& rounding) {
    return scratch.write(name, function_text(target("cortex-m3"),
                                             "mov r0, sp; " + rounding +
                                                 "; mov sp, r1; push {r0, lr}; bl g; pop {r0, lr}; mov sp, r0; bx lr"));
  };
  CHECK(whittle({"verify", file("a.s", "bic r1, r0, #7"), file("b.s", "mov r1, r0"), "-t", "cortex-m3"}).status != 0);
}

TEST_CASE("a function keeps its size within a word, if unaligned data follows") {
  const std::string name = GENERATE("cortex-m0", "cortex-m4");
  const auto bytes = [&](const std::string& padding) {
    const std::string text =
        ".syntax unified; .thumb; .globl f, g; .p2align 2\n"
        "f: adds r0, #1; adds r0, #1; lsls r0, #1; bx lr\n" +
        padding + "\ng: ldr r0, [pc, #0]; bx lr; .word 1234\n";
    const nlohmann::json f =
        optimize(name, "f.s", text, {"--goal", "size", "--live-out", "r0", "--effort", "30"}).functions.at(0);
    return f.at(f.at("best").is_null() ? "original" : "best").at("bytes").get<int>();
  };
  CHECK(bytes("") == 8);
  CHECK(bytes(".p2align 2") == 6);
}

TEST_CASE("under softfp, a function may still return a float in the FPU") {
  const std::string body = "vldr s0, [r0]; vstr s0, [r0, #4]; bx lr";
  CHECK(improved("armv7e-m+fp-softfp", body, {"--effort", "30"}) == "unchanged");
  const std::string source = R"(__attribute__((pcs("aapcs-vfp"))) float f(float *p) { return p[1] = p[0]; })";
  const std::string code = optimize("armv7e-m+fp-softfp", "f.c", source, {"--effort", "30", "--cc", "clang-22"}).code();
  CHECK((code == "unchanged" || has(code, "s0")));
}

TEST_CASE("two linked programs are the same if only their tables and the halves of their addresses have moved") {
  const std::string flag = GENERATE("-O0", "-mpure-code", "-Os");
  const ScratchFolder scratch;
  const std::string source = scratch.write("a.c", R"(
    int first, second, third;
    int f(int x) {
      switch (x) {
        case 0: return ++first;
        case 1: return second * STEP;
        case 2: return third = 5;
        case 3: return first + second;
        case 4: return third - 1;
        default: return 0;
      }
    })");
  const auto linked = [&](const std::string& name, const std::string& step, const std::string& places) {
    gcc(target("cortex-m4"), {"-O2", flag, "-DSTEP=" + step, source, "-o", scratch / name, "-Wl,-e,f," + places});
    return (scratch / name).string();
  };
  const std::string original = linked("a.elf", "7", "-Ttext=0x8000,-Tbss=0x20000000");
  INFO(flag);
  CHECK(whittle({"verify", original, linked("b.elf", "7", "-Ttext=0x12340,-Tbss=0x20018888")}).status == 0);
  CHECK(whittle({"verify", original, linked("c.elf", "9", "-Ttext=0x12340,-Tbss=0x20018888")}).status != 0);
}

}  // namespace whittle::test
