#include "sim/machine.hpp"

#include "common/test.hpp"

namespace whittle::test {
namespace {

using term::Bits;

/// The first result of `f` in hexadecimal, or else why there is none.
std::string result_of(const std::string& target_name, const std::vector<std::string>& files,
                      const std::vector<Bits>& arguments = {}) {
  const isa::Target& machine = target(target_name);
  std::vector<std::unique_ptr<assembly::Module>> owned;
  std::vector<const assembly::Module*> modules;
  modules.reserve(files.size());
  for (const std::string& text : files) modules.push_back(owned.emplace_back(module_of(machine, text)).get());
  try {
    const linker::Image image = linker::link(modules);
    const sim::Model model(machine);
    sim::Machine simulator(model, image);
    const sim::Outcome outcome = simulator.call(image.symbols.at("f"), arguments, {.instructions = 1'000'000});
    if (outcome.stop != sim::Stop::Returned) return std::string(describe(outcome.stop));
    return fmt::format("{:#x}", simulator.get(machine.abi.results[0]));
  } catch (const InputError& error) {
    return error.what();
  }
}

std::string repeated(const std::string& line, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += line + '\n';
  return text;
}

void link_alone(const std::string& target_name, const std::string& text) {
  linker::link(module_of(target(target_name), text)->functions.at(0));
}

}  // namespace

TEST_CASE("popping the program counter changes state on v5T and not on v4T") {
  const std::string text =
      ".arm; f: push {r4, lr}; bl g; add r0, r0, #1; pop {r4, lr}; bx lr\n"
      ".thumb; .thumb_func; g: push {lr}; mov r0, #4; pop {pc}";
  CHECK(result_of("arm9", {text}) == "0x5");
  CHECK(has(result_of("arm7", {text}), "control reaches this arm code in thumb state"));
}

TEST_CASE("pointers to functions carry their state") {
  const std::string callee = "\n.thumb; .type g, %function; g: mov r0, lr; bx lr";
  CHECK(result_of("arm9", {"f: push {lr}; ldr r1, =g; blx r1; pop {pc}" + callee}) == "0x1000c");
  CHECK(result_of("arm9", {"f: push {lr}; blx g; pop {pc}" + callee}) == "0x10008");
  CHECK(result_of("arm9-thumb", {"f: push {lr}; bl g; pop {pc}" + callee}) == "0x10007");
  CHECK(result_of("arm9-thumb", {"f: push {lr}; blx g; pop {pc}" + callee}) == "0x10007");
  // Like GNU ld, the linker knows the state only of what is declared a function.
  CHECK(has(result_of("arm7", {"f: b g\n.thumb; g: bx lr"}), "this thumb code in arm state"));
  CHECK(has(result_of("arm7-thumb", {"f: b g\n.arm; .type g, %function; g: mov pc, lr"}), "in the wrong state"));
  CHECK(result_of("cortex-m0", {"f: bx r0"}, {0x10000}) == "faulted");
}

TEST_CASE("literals are loaded from pools, which must be in reach") {
  CHECK(result_of("arm7",
                  {"f: ldr r0, =0x12345678; ldr r1, =x; ldr r1, [r1]; add r0, r0, r1; bx lr\n.data\nx: .word 1"}) ==
        "0x12345679");
  CHECK(result_of("esp8266", {"f: movi a2, 0x12345678; l32r a3, .L1; add a2, a2, a3; ret\n.literal .L1, 2"}) ==
        "0x1234567a");
  const std::string far = repeated("nop", 520);
  CHECK(has(result_of("arm7-thumb", {"f: ldr r0, =0x12345\n" + far + "bx lr"}), "cannot reach its literal"));
  CHECK(result_of("arm7-thumb", {"f: ldr r0, =0x12345; b 1f; .ltorg; 1:\n" + far + "bx lr"}) == "0x12345");
  CHECK(has(result_of("arm7-thumb", {"f: ldr r0, =0x12345; .ltorg; bx lr"}), "control runs into a literal pool"));
}

TEST_CASE("a function by itself must reach its targets and literals") {
  const auto loading = [](int nops) {
    return "f: ldr r0, .L1\n" + repeated("nop", nops) + "bx lr\n.align 2\n.L1: .word 7";
  };
  CHECK_NOTHROW(link_alone("cortex-m0", loading(510)));
  CHECK_THROWS_AS(link_alone("cortex-m0", loading(511)), InputError);
  const auto branching = [](int nops) { return "f: beq 1f\n" + repeated("nop", nops) + "1: bx lr"; };
  CHECK_NOTHROW(link_alone("cortex-m0", branching(128)));
  CHECK_THROWS_AS(link_alone("cortex-m0", branching(129)), InputError);
  CHECK_NOTHROW(link_alone("esp8266", "f: l32r a2, elsewhere; call0 g; ret"));
  // The assembler would lengthen this branch, so it runs; but that is not the code that was costed.
  const std::string lengthened = "f: beq a2, a2, 1f\n" + repeated("neg a2, a2", 51) + "1: ret";
  CHECK_THROWS_AS(link_alone("esp8266", lengthened), InputError);
  CHECK(result_of("esp8266", {lengthened}, {9}) == "0x9");
}

TEST_CASE("register windows nest to any depth") {
  const std::string size = GENERATE("4", "8", "12");
  // The sum of 1 to n, with n kept in the caller's window.
  const std::string text =
      fmt::format(".align 4\nf: entry a1, 48; beqz a2, 1f; addi a{1}, a2, -1; call{0} f; add a2, a2, a{1}; 1: retw",
                  size, std::stoi(size) + 2);
  CHECK(result_of("esp32", {text}, {10'000}) == fmt::format("{:#x}", 10'000 * 10'001 / 2));
}

TEST_CASE("a hardware loop goes back only when control runs into its end") {
  const auto count = [](const std::string& loop, Bits turns) {
    return result_of("esp32", {"f: entry a1, 16; movi a3, 0; " + loop + "; 1: mov a2, a3; retw"}, {turns});
  };
  CHECK(count("loop a2, 1f; addi a3, a3, 2", 5) == "0xa");
  CHECK(count("loop a2, 1f; addi a3, a3, 2", 0) == "reached its limit");
  CHECK(count("loopnez a2, 1f; addi a3, a3, 2", 0) == "0x0");
  CHECK(count("loopgtz a2, 1f; addi a3, a3, 2", 0xffffffff) == "0x0");
  CHECK(count("loop a2, 1f; addi a3, a3, 2; beqi a3, 6, 1f", 5) == "0x6");
}

TEST_CASE("the linker lays out data and binds symbols as GNU's tools do") {
  CHECK(result_of("pic32", {"f: lw $v0, x; jr $ra\n.data\n.byte 1\nx: .word 7"}) == "0x7");
  CHECK(result_of("pic32", {"f: lw $v0, x; jr $ra\n.data\nx: .byte 1:3, ':'"}) == "0x3a010101");
  CHECK(result_of("rv32im", {"f: lw a0, x; ret\n.data\nx: .float 1.5"}) == "0x3fc00000");
  CHECK(result_of("rv32im", {"f: lw a0, x; ret\n.data\nx: .fill 2, 2, 0x1234"}) == "0x12341234");
  CHECK(result_of("esp8266", {"f: movi a2, 300\n.align 4\nret"}) == "0x12c");
  const std::string weak = ".weak g\nf: tail g\ng: li a0, 1; ret";
  const std::string strong = ".globl g\ng: li a0, 2; ret";
  CHECK(result_of("rv32im", {weak}) == "0x1");
  CHECK(result_of("rv32im", {weak, strong}) == "0x2");
  CHECK(has(result_of("rv32im", {weak, strong, strong}), "'g' is defined twice"));
  CHECK(result_of("rv32im", {".weak g\nf: lui a0, %hi(g); ret"}) == "0x0");
  CHECK(result_of("rv32im", {"f: tail g", ".globl g\n.set g, h\nh: li a0, 3; ret"}) == "0x3");
  CHECK(result_of("rv32im", {".comm x, 4\nf: li a0, 6; sw a0, x, t0; tail g",
                             ".comm x, 4\n.globl g\ng: lw a0, x; ret"}) == "0x6");
}

}  // namespace whittle::test
