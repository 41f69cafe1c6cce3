// Whole programs, held to QEMU.

#include <sstream>

#include "common/tools.hpp"
#include "sim/services.hpp"

namespace whittle::test {
namespace {

/// Runs SPIM's kind of program on some input, and gives its output.
std::string console_output(const std::string& target_name, const std::string& text, const std::string& input) {
  const isa::Target& machine = target(target_name);
  const auto module = module_of(machine, text);
  const linker::Image image = linker::link(std::array{static_cast<const assembly::Module*>(module.get())});
  const sim::Model model(machine);
  sim::Machine simulator(model, image);
  std::istringstream in(input);
  std::ostringstream out;
  const sim::Services services(machine, image, simulator, {.in = in, .out = out, .errors = out});
  const sim::Outcome outcome = simulator.call(image.symbols.at("main"), {}, {.instructions = 10'000});
  CHECK(outcome.stop == sim::Stop::Exited);
  return out.str();
}

std::string last_line(const std::string& text) { return text.substr(text.rfind('\n', text.size() - 2)); }

}  // namespace

TEST_CASE("compiled programs print what they print in QEMU") {
  const isa::Target& machine = target(GENERATE(from_range(built_in_targets())));
  const std::string level = GENERATE("-O0", "-O2");
  INFO(machine.name << " at " << level);
  const ScratchFolder scratch;
  const std::string source = source_path("tests/data/exercise.c");
  const std::string program = scratch / "exercise";
  // After a jump table, LLVM's assembler puts literals where GNU ld cannot reach them.
  const std::string tables = machine.fallback_tools ? "-fno-jump-tables" : "-fjump-tables";
  gcc(machine, {level, tables, "-fomit-frame-pointer", source, "-o", program, "-Wl,-e,_start"});
  const Finished expected = emulate(machine, program);
  REQUIRE(expected.output.size() > 100);
  const std::string text = fmt::format("{}exited with status {}\n", expected.output, expected.status);

  for (const Command& input : {Command{source, "--", level, "-fomit-frame-pointer"}, Command{program}}) {
    Command words{"run", "-t", machine.name};
    words.insert(words.end(), input.begin(), input.end());
    const Outcome outcome = whittle(words);
    INFO(input[0] << ": " << outcome.errors);
    CHECK(outcome.out.substr(0, text.size()) == text);
  }
}

TEST_CASE("calls between states go through veneers, as they do when GNU ld links them") {
  const ScratchFolder scratch;
  const std::string thumb = source_path("tests/data/interwork.c");
  const std::string arm = source_path("tests/data/interwork.s");
  const std::string start = scratch.write(
      "start.s", ".arm; .globl _start; _start: mov r0, #20; ldr r1, =start; mov lr, pc; bx r1; mov r7, #1; svc 0\n");
  const std::string program = scratch / "interwork";
  gcc(target("arm7-thumb"), {"-O2", start, thumb, arm, "-o", program});
  const int expected = emulate(target("arm7-thumb"), program).status;
  CHECK(expected == 39);

  // From Thumb, two jumps of 3 cycles; from ARM, a load of 3 and a jump.
  const std::string veneers =
      "12 of those cycles are spent in veneers:\n"
      "  __arm_twice_from_thumb: 6 cycles in 1 pass\n"
      "  __thumb_next_from_arm: 6 cycles in 1 pass\n";
  const Outcome function = whittle({"run", thumb, arm, "-t", "arm7-thumb", "--args", "20"});
  CHECK(function.out == "r0 = 39 (0x27)\n17 instructions, 47 cycles as modelled for arm7tdmi\n" + veneers);
  const std::string whole = "exited with status 39\n23 instructions, 59 cycles as modelled for arm7tdmi\n";
  CHECK(whittle({"run", start, thumb, arm, "-t", "arm7-thumb"}).out == whole + veneers);
  const Outcome linked = whittle({"run", program, "-t", "arm7"});
  CHECK(linked.out.starts_with(whole + "12 of those cycles"));
  CHECK(has(linked.out, "__arm_twice_from_thumb: 6 cycles in 1 pass"));
  CHECK(has(last_line(whittle({"run", program, "-f", "thumb_next", "-t", "arm7"}).out), "2 instructions, 4 cycles"));
}

TEST_CASE("a run stops at a function that no input defines, and shows its arguments") {
  const Outcome outcome = whittle({"run", source_path("tests/data/show_float.c"), "-t", "rv32gc", "--", "-O0"});
  CHECK(outcome.status == 0);
  CHECK(has(outcome.out, "stopped at 'call printf': 'printf' is not defined in any input\n"));
  const auto bits = std::bit_cast<uint64_t>(static_cast<double>(2.72F));
  CHECK(has(outcome.out, fmt::format("a2 = {0} ({0:#x})\na3 = {1} ({1:#x})\n", bits & UINT32_MAX, bits >> 32)));
}

TEST_CASE("the console calls of SPIM and MARS") {
  const std::string text = R"(
        .data
ask:    .asciiz "n? "
count:  .word 3
name:   .space 8
        .text
main:   li $v0, 4; la $a0, ask; syscall
        li $v0, 5; syscall
        lw $t0, count; mul $a0, $v0, $t0
        li $v0, 1; syscall
        li $v0, 34; syscall
        li $v0, 36; syscall
        li $v0, 35; syscall
        li $v0, 8; la $a0, name; li $a1, 4; syscall
        li $v0, 4; syscall
        li $v0, 12; syscall
        addiu $a0, $v0, 1; li $v0, 11; syscall
        li $v0, 9; li $a0, 13; syscall
        move $t0, $v0; li $v0, 9; syscall
        subu $a0, $v0, $t0; li $v0, 1; syscall
        li $v0, 10; syscall
)";
  CHECK(console_output("pic32", text, "-2\r\nabcdef\nx") ==
        "n? -6"
        "0xfffffffa"
        "4294967290"
        "11111111111111111111111111111010"
        "abc"
        "y"
        "16");
  CHECK_THROWS_WITH(console_output("pic32", text, "two\n"),
                    "the program reads a number of 32 bits, but is given 'two'");
  CHECK_THROWS_WITH(console_output("pic32", text, ""), "the program reads a number, but its input has ended");
  CHECK(console_output("rv32im", "main: li a0, 7; li a7, 1; ecall; li a7, 10; ecall", "") == "7");
}

TEST_CASE("where a run starts and how it ends") {
  const auto [text, expected] = GENERATE(table<std::string, std::string>({
      {"li a0, 3; again: addi a0, a0, 1; li a7, 93; ecall", "exited with status 4\n"},
      {"helper: ret\n.globl main\nmain: li a0, 5; ret", "a0 = 5 "},
      {"main: ret\n.globl _start\n_start: li a0, -1; li a7, 93; ecall", "exited with status -1\n"},
      {"main: li a7, 500; ecall", "called the system at 'ecall': target rv32im lists no call 500"},
      {"main: li a0, 7; li a7, 64; ecall; ret", "a0 = -9 "},
      {"main: li a0, 8; li a7, 1; ecall; ret", "8\na0 = 8 "},
      {"main: la t0, 1f; sw zero, 0(t0); 1: ret", "the program overwrites its instruction"},
      {"main: li a0, -1; li a7, 9; ecall", "asks for -1 bytes"},
      {"main: nop", "where there is no instruction"},
  }));
  const ScratchFolder scratch;
  const Outcome outcome = whittle({"run", scratch.write("a.s", text), "-t", "rv32im"});
  INFO(text << "\n" << outcome.out << outcome.errors);
  CHECK(has(outcome.out + outcome.errors, expected));
}

TEST_CASE("float arguments go where the ABI puts them") {
  const ScratchFolder scratch;
  const std::string file = scratch.write("a.c",
                                         "float f(int n, float x, double y) { return n * x + (float)y; }\n"
                                         "int high(int n, double y) { return n + ((int *)&y)[1]; }");
  CHECK(whittle({"run", file, "-t", "rv32gc", "-f", "f", "--args", "3,1.5f,0.25"}).out.starts_with("fa0 = 4.75f "));
  for (const std::string name : {"rv32im", "arm7", "esp8266"})
    CHECK(has(whittle({"run", file, "-t", name, "-f", "high", "--args", "1,2.0", "--", "-O0"}).out, "(0x40000001)"));
  // The double skips s1, which the second single then takes.
  const std::string mixed = scratch.write("b.c", "double g(float x, double y, float z) { return x * y - z; }");
  CHECK(has(whittle({"run", mixed, "-t", "cortex-m7", "--args", "1.5f,3.0,0.25f"}).out, " as a double = 4.25 "));
}

TEST_CASE("a program asks for the console and exits by semihosting") {
  const auto [name, flags] = GENERATE(table<std::string, Command>({
      {"cortex-m4", {"--specs=rdimon.specs"}},
      {"arm9", {"--specs=rdimon.specs"}},
      {"rv32imac", {"--specs=picolibc.specs", "--oslib=semihost", "--crt0=hosted"}},
      {"rv64gc", {"--specs=picolibc.specs", "--oslib=semihost", "--crt0=hosted"}},
  }));
  const ScratchFolder scratch;
  const std::string source = scratch.write("a.c", R"(#include <stdio.h>
    #include <stdlib.h>
    int main(void) {
      char *text = malloc(100);
      sprintf(text, "%d", 6 * 7);
      printf("got %s, and %s\n", text, fopen("a.c", "r") ? "a file" : "no file");
      return 3;
    })");
  const isa::Tools& tools = target(name).tools;
  must_run(joined({tools.compiler, tools.flags, flags, {source, "-o", scratch / "a.elf"}}));
  const Outcome outcome = whittle({"run", scratch / "a.elf"});
  INFO(name << '\n' << outcome.out << outcome.errors);
  CHECK(outcome.out.starts_with("got 42, and no file\nexited with status 3\n"));
}

TEST_CASE("a Cortex-M image starts from its vector table") {
  const ScratchFolder scratch;
  // As in much firmware, the file's own entry is not set. The reset handler exits with its stack pointer.
  assemble(target("cortex-m3"), R"(.syntax unified; .text; .word 0x20001000, reset, idle, idle
    .thumb_func; idle: b idle
    .thumb_func; reset: mov r0, sp; lsrs r0, #24; movs r7, #1; svc 0)",
           0x8000000, scratch / "image");
  CHECK(whittle({"run", scratch / "image"}).out.starts_with("exited with status 32\n"));
}

}  // namespace whittle::test
