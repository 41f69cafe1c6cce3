// `verify` compares the data that functions name, and linked programs by their symbols.

#include "common/tools.hpp"
#include "support/text.hpp"

namespace whittle::test {
namespace {

enum class Stage : uint8_t { Source, Object, Program };

/// Verifies `f` of two C files, as they are, compiled, or linked.
Outcome verify_c(const std::string& name, Stage stage, const std::string& a, const std::string& b,
                 const Command& flags = {}) {
  const ScratchFolder scratch;
  const auto make = [&](const std::string& stem, const std::string& text) -> std::string {
    std::string source = scratch.write(stem + ".c", text);
    if (stage == Stage::Source) return source;
    Command command{"-O2", "-g", stage == Stage::Object ? "-c" : "-Wl,-e,f", source, "-o", scratch / stem};
    command.insert(command.end(), flags.begin(), flags.end());
    gcc(target(name), command);
    return scratch / stem;
  };
  return whittle({"verify", make("a", a), make("b", b), "-t", name, "-f", "f"});
}

Outcome verify_assembly(const std::string& name, const std::string& a, const std::string& b) {
  const ScratchFolder scratch;
  return whittle({"verify", scratch.write("a.s", a + '\n'), scratch.write("b.s", b + '\n'), "-t", name, "-f", "f"});
}

}  // namespace

TEST_CASE("functions that reach different data are never proved") {
  const auto [a, b] = GENERATE(table<std::string, std::string>({
      {"int a = 1, b; int f(void) { return a; }", "int a = 1, b; int f(void) { return b; }"},
      {"int a = 1, b = 1; int f(void) { return a; }", "int b = 1, a = 1; int f(void) { return b; }"},
      {"static int n = 1; int f(void) { return n++; }", "static int n = 2; int f(void) { return n++; }"},
      {"int t[2]; int *f(void) { return t; }", "int t[3]; int *f(void) { return t; }"},
      {"int n = 1; int f(void) { return n; }",
       R"(__attribute__((section(".fast"))) int n = 1; int f(void) { return n; })"},
      {"int t[] = {1, 2, 3}, u = 7; int f(int i) { return t[i - 1] + u; }",
       "int t[] = {1, 2, 4}, u = 7; int f(int i) { return t[i - 1] + u; }"},
      {"int a = 1, *p = &a; int f(void) { return *p; }", "int a = 2, *p = &a; int f(void) { return *p; }"},
      {"int a, b, *p = &a; int f(void) { return *p; }", "int b, a, *p = &b; int f(void) { return *p; }"},
      {R"(char *f(void) { return "abc"; })", R"(char *f(void) { return "abd"; })"},
  }));
  const auto [name, stage] = GENERATE(
      table<std::string, Stage>({{"arm9", Stage::Source}, {"rv32imac", Stage::Object}, {"arm9", Stage::Program}}));
  const Outcome outcome = verify_c(name, stage, a, b);
  INFO(name << ": " << b << ": " << outcome.out << outcome.errors);
  CHECK((outcome.status == 1 || outcome.status == 3));
}

TEST_CASE("the same data is found under another label, or at another offset") {
  const auto [a, b] = GENERATE(table<std::string, std::string>({
      {"int a = 1, b = 2; int f(void) { return b; }", "int b = 2, a = 5; int f(void) { return b; }"},
      {"int a = 1, b = 2; int f(void) { return a - b; }",
       "int c = 3, a = 1, b = 2, d = 4; int f(void) { return a - b; }"},
      {R"(char *f(void) { return "abc"; })", R"(char *g(void) { return "other"; } char *f(void) { return "abc"; })"},
  }));
  const Outcome outcome = verify_c("arm9", GENERATE(Stage::Source, Stage::Object), a, b);
  INFO(b << ": " << outcome.out << outcome.errors);
  CHECK(outcome.status == 0);
}

TEST_CASE("the data of hand-written assembly is compared as far as a function may reach") {
  const auto status = [](const std::string& body, const std::string& a, const std::string& b) {
    const std::string code = ".globl f; f: la a1, x; " + body + "; li a1, 0; ret; ";
    return verify_assembly("rv32im", code + a, code + b).status;
  };
  CHECK(status("lw a0, 0(a1)", ".data; x: .word 1; y: .word 2", ".data; x: .byte 1, 0, 0, 0; y: .word 3") == 0);
  CHECK(status("lw a0, 4(a1)", ".data; x: .word 1; y: .word 2", ".data; x: .word 1; y: .word 3") == 3);
  CHECK(status("add a0, a0, a1; lw a0, 0(a0)", "x: .word 1; y: .word 2", "x: .word 1; y: .word 3") == 3);
  CHECK(status("mv a0, a1", R"(.data; x: .ascii "a"; y: .asciz "b")", R"(.data; x: .ascii "a"; y: .asciz "c")") == 3);
  CHECK(status("lw a0, 0(a1)", ".data; x: .word 1", ".section .rodata; x: .word 1") == 3);
  CHECK(status("lw a0, 0(a1)", ".data; x: .octa 1", ".data; x: .octa 2") == 3);
  CHECK(status("lw a0, 0(a1)", ".data; x: .word 1", "") == 0);
}

TEST_CASE("linked programs are compared by their symbols") {
  const auto [name, flags] = GENERATE(table<std::string, Command>({{"rv32imac", {}},
                                                                   {"rv32im", {"-mcmodel=medany"}},
                                                                   {"pic32", {"-G8"}},
                                                                   {"arm7", {}},
                                                                   {"cortex-m0", {}},
                                                                   {"cortex-m0", {"-Os", "-lgcc"}},
                                                                   {"esp8266", {}}}));
  const auto program = [](bool is_moved, const std::string& text, int weight) {
    return fmt::format(R"(
      __attribute__((noipa)) int first(int x) {{ return {}; }}
      __attribute__((noipa)) static int twice(int x) {{ return x + x; }}
      {}
      int count = 3, large[2000];
      const short weights[] = {{1, {}, 9}};
      int (*hook)(int) = twice;
      const char *text;
      int f(int k, int x) {{
        switch (k) {{
          case 0: return hook(x);
          case 1: return weights[x];
          case 2: text = "{}"; return 0;
          case 3: hook = twice; return large[x];
          case 4: return ++count;
          case 5: return first(x) + 0x7654321;
          case 6: return x >> 3;
          default: return -1;
        }}
      }})",
                       is_moved ? "(x >> 3 ^ x << 5) - (x >> 9 | x << 2)" : "x + 1",
                       is_moved ? "int more[5] = {1}, zeros[9];" : "", weight, text);
  };
  const auto verify = [&, &name = name, &flags = flags](const std::string& text, int weight) {
    const Outcome outcome =
        verify_c(name, Stage::Program, program(false, "abc", 4), program(true, text, weight), flags);
    UNSCOPED_INFO(name << ": " << outcome.out << outcome.errors);
    return outcome.status;
  };
  CHECK(verify("abc", 4) == 0);
  CHECK(verify("abd", 4) == 3);
  CHECK(verify("abc", 5) == 3);
}

TEST_CASE("a number that only looks like an address stays a number") {
  const ScratchFolder scratch;
  // In B, `x` has moved from 0x1020 to 0x1024.
  const auto status = [&](const std::string& a, const std::string& b) {
    const auto link = [&](const std::string& stem, const std::string& body, int address) {
      const std::string text =
          ".globl f; f: " + body + "; ret; .section .rodata; .type x, %object; x: .word 1, 2, 3, 4; .size x, 16\n";
      gcc(target("rv32im"), {fmt::format("-Wl,-e,f,-Ttext=0x1000,--section-start=.rodata={:#x}", address),
                             scratch.write(stem + ".s", text), "-o", scratch / stem});
      return scratch / stem;
    };
    return whittle({"verify", link("a", a, 0x1020), link("b", b, 0x1024), "-t", "rv32im", "-f", "f"}).status;
  };
  CHECK(status("li a0, 0x1028", "li a0, 0x1028") == 0);
  CHECK(status("li t0, 0x1028; add a0, a0, t0", "li t0, 0x1028; add a0, a0, t0") == 0);
  CHECK(status("li t0, 0x1028; mul a0, a0, t0", "li t0, 0x1028; mul a0, a0, t0") == 0);
  CHECK(status("li t0, 0x1028; mul a0, a0, t0", "li t0, 0x102c; mul a0, a0, t0") == 3);
  CHECK(status("lui t0, 1; lw a0, 0x28(t0)", "lui t0, 1; lw a0, 0x2c(t0)") == 0);
  CHECK(status("lui t0, 1; lw a0, 0x28(t0)", "lui t0, 1; lw a0, 0x28(t0)") == 1);
  CHECK(status("li a0, 0x41028", "li a0, 0x4102c") == 1);
}

TEST_CASE("a barrier or an unknown instruction that is missing is a difference") {
  const auto status = [](const std::string& a, const std::string& b) {
    const auto handler = [](const std::string& middle) {
      return "f: addi sp, sp, -16; sw t0, 0(sp); " + middle +
             "; li t0, 1; sw t0, 0(gp); lw t0, 0(sp); addi sp, sp, 16; mret";
    };
    return verify_assembly("rv32imac", handler(a), handler(b)).status;
  };
  for (const std::string barrier : {"csrsi mstatus, 8", "csrw pmpaddr0, a0", "fence", "frob a0"}) {
    INFO(barrier);
    CHECK(status(barrier, barrier) == 0);
    CHECK(status(barrier, "") == 1);
  }
  CHECK(status("csrsi mstatus, 8", "csrsi mie, 8") == 1);
  CHECK(status("", "frob a0") == 2);
}

}  // namespace whittle::test
