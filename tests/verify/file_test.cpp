// What the rest of a file means for a function.

#include "analysis/contract.hpp"
#include "common/optimized.hpp"
#include "ipa/contracts.hpp"

namespace whittle::test {
namespace {

int status_of(const std::string& a, const std::string& b, const std::string& rest, const std::string& name = "rv32im") {
  const ScratchFolder scratch;
  const auto file = [&](const std::string& body) { return function_text(target(name), body) + rest + '\n'; };
  return whittle({"verify", scratch.write("a.s", file(a)), scratch.write("b.s", file(b)), "-t", name, "-f", "f"})
      .status;
}

std::string framed(const std::string& body) {
  return "addi sp, sp, -16; sw ra, 12(sp); sw s0, 8(sp); " + body +
         "; lw s0, 8(sp); lw ra, 12(sp); addi sp, sp, 16; ret";
}

}  // namespace

TEST_CASE("a function of the file may return, whatever its name") {
  const std::string name = GENERATE("_Exit", "__cxa_throw", "__stack_chk_fail");
  CHECK(status_of(framed("call " + name + "; li a0, 1"), framed("call " + name + "; li a0, 2"), name + ": ret") == 1);
}

TEST_CASE("a file's own code need not do what the library's routine of that name does") {
  const std::string a = "call t0, __riscv_save_0; tail __riscv_restore_0";
  CHECK(status_of(a, "ret", "") == 0);
  CHECK(status_of(a, "ret", "__riscv_save_0: li a0, 1; jr t0; __riscv_restore_0: ret") != 0);
}

TEST_CASE("two accesses do not become one instruction that an interrupt may restart") {
  const std::string two = ".syntax unified; ldr r1, [r0]; ldr r2, [r0, #4]; adds r0, r1, r2; bx lr";
  const std::string one = ".syntax unified; ldm r0!, {r1, r2}; adds r0, r1, r2; bx lr";
  CHECK(status_of(two, one, "", "cortex-m0") == 1);
  CHECK(status_of(one, two, "", "cortex-m0") == 0);
  CHECK(status_of("str r1, [r0]; str r2, [r0, #4]; bx lr", "stm r0, {r1, r2}; bx lr", "", "arm9") == 0);
}

TEST_CASE("a weak name may come to mean something else") {
  const auto drops_argument = [](const std::string& rest) {
    return status_of(framed("li a0, 1; call hook"), framed("call hook"), rest);
  };
  const std::string body = "li a0, 0; ret\n";
  CHECK(drops_argument("g: " + body + ".set hook, g") == 0);
  CHECK(drops_argument("g: " + body + ".weak hook; .set hook, g") == 1);
  CHECK(drops_argument(".weak hook; g: hook: " + body) == 1);
  CHECK(status_of("tail hook", "tail g", "g: ret; .set hook, g; .weak hook") == 1);
  CHECK(status_of("lui a0, %hi(k); ret", "li a0, 0; ret", ".set k, 0") == 0);
  CHECK(status_of("lui a0, %hi(k); ret", "li a0, 0; ret", ".weak k; .set k, 0") == 3);
}

TEST_CASE("code at a label that starts no function follows no convention") {
  const std::string rest = ".globl g; g: li t0, 0; inner: 7: .Linner: mv a0, t0; ret; .size g, .-g";
  CHECK(status_of("li t0, 1; j g", "j g", rest) == 0);
  CHECK(status_of("li t0, 1; j elsewhere", "j elsewhere", rest) == 0);
  for (const std::string label : {"inner", "7f", ".Linner", "g+4"}) {
    INFO(label);
    CHECK(status_of("li t0, 1; j " + label, "j " + label, rest) == 1);
    CHECK(status_of(framed("li t0, 1; jal " + label), framed("jal " + label), rest) == (label == "g+4" ? 3 : 1));
  }
  CHECK(status_of("push {r4, lr}; bl .Lg; pop {r4, pc}", "push {r4, lr}; blx .Lg; pop {r4, pc}", ".Lg: bx lr",
                  "arm9") == 1);
}

TEST_CASE("a callee keeps only the registers that it both saves and restores") {
  const std::string a = framed("li s0, 1; call g; mv a1, s0");
  const std::string b = framed("li s0, 1; call g; li a1, 1");
  CHECK(status_of(a, b, "g: " + framed("li s0, 2")) == 0);
  CHECK(status_of(a, b, "g: lw s0, 0(a0); ret") == 1);
  CHECK(status_of(framed("li s0, 1; call g"), framed("call g"),
                  "g: addi sp, sp, -16; sw s0, 0(sp); lw a0, 0(sp); addi sp, sp, 16; ret") == 1);
}

TEST_CASE("a callee that moves the stack pointer is noticed") {
  const std::string profiled = "push {r4, lr}; push {lr}; bl __gnu_mcount_nc; pop {r4, pc}";
  CHECK(status_of(profiled, profiled, "", "arm9") == 3);
}

TEST_CASE("a function keeps what its caller holds, however little is known of its own callees") {
  const isa::Target& machine = target("rv32im");
  const auto keeps = [&](const std::string& body) {
    const auto module = module_of(machine, "f: " + framed("call g; add a0, a0, a1") + "\ng: " + body +
                                               "\n.globl table; table: jr a5; 1: ret; .word 1b");
    const ipa::Knowledge knowledge{.signatures = {{"g", {.results = isa::set_of({machine.abi.results[0]})}}}};
    return ipa::contracts_of(*module, knowledge).at("g").at_return.test(machine.abi.results[1]);
  };
  CHECK(keeps(framed("call table")));
  CHECK(keeps("bnez a0, 2f; ret; 2: ebreak"));
  CHECK_FALSE(keeps("li a1, 1; add a0, a0, a1; ret"));
  CHECK_FALSE(keeps(framed("call elsewhere")));
}

TEST_CASE("functions that use different strings or tables are not proved") {
  const std::string name = GENERATE("pic32", "arm9", "rv32im");
  const std::string shape =
      GENERATE("int g(const char*); int f(void) {{ return g(\"{}\"); }}",
               "int f(int i) {{ static const int table[] = {{5, {}, 9}}; return table[i]; }}",
               "const char* f(int i) {{ static const char* const table[] = {{\"x\", \"{}\"}}; return table[i]; }}");
  const ScratchFolder scratch;
  const auto status = [&](int value) {
    return whittle({"verify", scratch.write("a.c", fmt::format(fmt::runtime(shape), 1)),
                    scratch.write("b.c", fmt::format(fmt::runtime(shape), value)), "-t", name})
        .status;
  };
  INFO(name << ": " << shape);
  CHECK(status(1) == 0);
  CHECK(status(2) == 3);
}

TEST_CASE("a complex number is returned in more than the result registers") {
  const Optimized result =
      optimize("pic32", "f.c", "_Complex double f(double a) { return a + 2.0i; }", {"--effort", "50"});
  // The imaginary part, 2.0, goes back in a0 and a1.
  CHECK(has(result.code(), "move $a0, $zero"));
  CHECK(has(result.code(), "lui $a1, 0x4000"));
}

TEST_CASE("a literal within a table stays") {
  const auto rewritten = [](const std::string& before) {
    const std::string text =
        "f: lui a0, %hi(.L1); lw a0, %lo(.L1)(a0); ret\n.section .rodata\n" + before + "\n.L1: .word 2\n";
    const Optimized result = optimize("rv32im", "f.s", text, {"--effort", "50"});
    CHECK(result.code() == "li a0, 2; ret");
    return result.assembly;
  };
  CHECK(has(rewritten("table: .word 1"), ".word 2"));
  CHECK(has(rewritten("table:"), ".word 2"));
  CHECK_FALSE(has(rewritten("table: .word 1; .align 2"), ".word 2"));
}

TEST_CASE("a pool stays aligned in a file that whittle cannot link") {
  const Optimized result = optimize("arm9-thumb", "f.s",
                                    ".syntax unified; .thumb; .thumb_func\nf: ldr r1, .L1; adds r0, #1; adds r0, #1; "
                                    "bx lr\n.L1: .word x\n.word y(GOT)\n",
                                    {"--effort", "50"});
  CHECK(result.code() == "unchanged");
}

TEST_CASE("a frame pointer that is set up for a call stays, whatever the notes say") {
  const auto code = [](const std::string& note) {
    const std::string text = "f: .cfi_startproc; " +
                             framed("addi s0, sp, 16; " + note + "; call g; addi a0, a0, 1; addi a0, a0, 1") +
                             "; .cfi_endproc";
    return optimize("rv32im", "f.s", text, {"--effort", "50"}).code();
  };
  CHECK(has(code(".cfi_def_cfa 8, 0"), "addi s0, sp, 16; call g; "));
  CHECK(code(".cfi_def_cfa_offset 16") == code(".cfi_def_cfa 8, 0"));
}

TEST_CASE("a key that was read is still wiped") {
  const std::string text =
      "f: addi sp, sp, -16; sw a0, 0(sp); lw a0, 0(sp); addi a0, a0, 1; sw zero, 0(sp); addi sp, sp, 16; ret";
  CHECK(has(optimize("rv32im", "f.s", text, {"--effort", "50"}).assembly, "zero, 0(sp)"));
}

}  // namespace whittle::test
