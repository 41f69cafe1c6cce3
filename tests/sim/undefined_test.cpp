// A run gives the right value, or an error that says why it cannot.

#include <nlohmann/json.hpp>

#include "common/tools.hpp"
#include "link/image.hpp"
#include "store/records.hpp"

namespace whittle::test {
namespace {

Outcome run_body(const std::string& name, const std::string& body, const std::string& rest = "") {
  const ScratchFolder scratch;
  scratch.write("three.bin", "abc");
  return whittle({"run", scratch.write("f.s", function_text(target(name), body) + rest + '\n'), "-t", name, "-f", "f",
                  "--args", "5,5"});
}

nlohmann::json original_of(const std::string& name, const std::string& body) {
  const ScratchFolder scratch;
  const Outcome outcome = whittle(
      {"opt", scratch.write("f.s", function_text(target(name), body)), "-t", name, "--effort", "1", "--json", "-"});
  return nlohmann::json::parse(outcome.out)["files"][0]["functions"][0]["original"];
}

}  // namespace

TEST_CASE("data directives are laid out as GNU as lays them out") {
  const std::string name = GENERATE("rv32im", "m4k-be");
  const ScratchFolder scratch;
  const std::string text = fmt::format(R"(.globl _start; _start:
    .ascii "a\x41\101\8\q\"\\" "b"; .asciz "c", "d"; .uleb128 300; .sleb128 -129; .sleb128 64; .fill 2, 6, 0x01020304
    .byte 1; .balign 4, 0x55; .incbin "{0}"; .incbin "{0}", 1, 1; .space 4, 9
  )",
                                       scratch.write("three.bin", "abc").string());
  const std::string expected = assemble(target(name), text, 0x10000, scratch / "program");
  const auto module = module_of(target(name), text);
  const linker::Image image = linker::link(std::array<const assembly::Module*, 1>{module.get()});
  const std::string& bytes = image.segments.begin()->second;
  CHECK(bytes.size() > 36);
  CHECK(bytes == expected.substr(0, bytes.size()));
}

TEST_CASE("a run computes what it can") {
  const auto [name, body, rest, result] = GENERATE(table<std::string, std::string, std::string, std::string>({
      {"rv32im", "lui a0, %hi(x); lbu a0, %lo(x+4)(a0); ret", R"(.data; x: .base64 "aGVsbG8A"; .byte 7)", "a0 = 111 "},
      {"rv32im", "lbu a0, x; ret", R"(.data; x: .incbin "three.bin", 2)", "a0 = 99 "},
      {"rv32im", "lw a0, x; ret", R"(g: li a0, 7; sw a0, x, t0; ret; .comm x, 4; .section .init_array, "aw"; .word g)",
       "a0 = 7 "},
      {"rv32im", "csrr a1, mcycle; sw a1, -4(sp); lw a1, -4(sp); ret", "", "a1 is not known"},
      {"cortex-m0", "cmp r0, r1; mrs r0, apsr; bx lr", "", "(0x60000000)"},
      {"cortex-m0", "cmp r0, r1; mrs r0, xpsr; lsrs r0, r0, #28; bx lr", "", "r0 = 6 "},
      {"cortex-m0", "lsls r0, r0, #28; msr apsr, r0; mrs r0, apsr; bx lr", "", "(0x50000000)"},
      {"cortex-m0", "mrs r2, primask; cpsid i; adds r0, #1; msr primask, r2; bx lr", "", "r0 = 6 "},
      {"cortex-m0", "ldr r0, =hook; bx r0", ".thumb_func; g: movs r0, #9; bx lr; .weak hook; .thumb_set hook, g",
       "r0 = 9 "},
      {"arm7", "mrs r2, cpsr; orr r2, r2, #0x40000000; msr cpsr_f, r2; moveq r0, #1; bx lr", "", "r0 = 1 "},
  }));
  const Outcome outcome = run_body(name, body, rest);
  INFO(body << ": " << outcome.out << outcome.errors);
  CHECK(outcome.status == 0);
  CHECK(has(outcome.out, result));
}

TEST_CASE("a run that depends on what is not known is an error") {
  const auto [name, body, rest, message] = GENERATE(table<std::string, std::string, std::string, std::string>({
      {"rv32im", "csrr a0, mcycle; ret", "",
       "the result in a0 depends on a value that is undefined, or not modelled, after"},
      {"rv32im", "csrr t0, mhartid; li t1, 77; beq t0, t1, 1f; 1: ret", "", "whether it jumps depends on"},
      {"rv32im", "csrr t0, mepc; sb t0, -1(sp); lw a0, -4(sp); ret", "", "'csrrs t0, 0x341, zero'"},
      {"rv32im", "csrr t0, mscratch; sw a0, 0(t0); ret", "", "its address depends on"},
      {"rv32im", "csrr a0, mcause; li a7, 93; ecall", "", "an argument of a system call depends on"},
      {"rv32im", "lw a0, elsewhere; ret", "", "'elsewhere', which is not defined in any input"},
      {"arm7", "ldr r0, =LIMIT; bx lr", "", "'LIMIT', which is not defined in any input"},
      {"arm7", "mrs r0, cpsr; bx lr", "", "the result in r0"},
      {"arm7", "muls r0, r1, r0; adc r0, r0, #0; bx lr", "", "'muls r0, r1, r0'"},
      {"arm7", "msr cpsr_c, #0xd2; bx lr", "", "its target depends on"},
      {"arm7", "ldr r0, 1f; bx lr; 1: .inst 0xe1a00000", "", "bytes that are not assembled"},
      {"pic32", "mul $t0, $a0, $a1; jr $ra; mflo $v0", "", "the result in v0"},
      {"pic32", "mult $a0, $a1; mthi $a0; jr $ra; mflo $v0", "", "the result in v0"},
      {"pic32", "divu $zero, $a0, $zero; jr $ra; mflo $v0", "", "the result in v0"},
      {"esp8266", "rsr.ccount a2; ret", "", "the result in a2"},
      {"rv32im", "ret", ".data; .octa 5", "the directive '.octa'"},
      {"rv32im", "ret", ".data; .dc.l 5", "the directive '.dc.l'"},
      {"rv32im", "ret", ".data; . = . + 4", "assigns to '.'"},
      {"rv32im", "ret", ".data; .org 8", "the directive '.org'"},
      {"rv32im", "ret", ".data 1; .word 1", "does not follow '.data 1'"},
      {"rv32im", "ret", ".data; table 1, 2", "unknown instruction 'table'"},
      {"rv32im", "ret", R"(.data; .incbin "gone.bin")", "'gone.bin' of '.incbin' is not found"},
      {"rv32im", ".reloc ., R_RISCV_HI20, f; lui a0, 0; ret", "", "the directive '.reloc'"},
  }));
  const Outcome outcome = run_body(name, body, rest);
  INFO(body << rest << ": " << outcome.out << outcome.errors);
  CHECK(outcome.status == 2);
  CHECK(has(outcome.errors, message));
}

TEST_CASE("start-up code finds the initial data where the linker has put it") {
  const ScratchFolder scratch;
  const std::string script =
      scratch.write("flash.ld", "SECTIONS { .text 0x1000 : { *(.text) } .data 0x20000 : AT(0x2000) { *(.data) } }");
  const std::string source =
      scratch.write("f.s", ".globl _start; _start: li a0, 0x2000; lw a0, 0(a0); ret; .data; .word 42\n");
  gcc(target("rv32im"), {"-T", script, source, "-o", scratch / "f.elf"});
  CHECK(has(whittle({"run", scratch / "f.elf"}).out, "a0 = 42 "));
}

TEST_CASE("a report gives no cycles that it cannot stand by") {
  const std::string branchy = "beqz a0, 1f; addi a0, a0, 1; xor a0, a0, a1; sll a0, a0, a1; 1: ret";
  CHECK(original_of("rv32im", branchy)["worst_cycles"] == 6);
  CHECK(original_of("rv32im", branchy)["simulated_cycles"].is_number());
  for (const std::string body :
       {"1: addi a0, a0, -1; bnez a0, 1b; ret", "addi a0, a0, 1; tail g", "wfi; ret", "frob a0; ret",
        "addi sp, sp, -16; sw ra, 12(sp); call g; lw ra, 12(sp); addi sp, sp, 16; ret"}) {
    INFO(body);
    CHECK(original_of("rv32im", body).at("worst_cycles").is_null());
  }
  CHECK(original_of("rv32im", "csrr a0, mip; " + branchy).at("simulated_cycles").is_null());
  CHECK(original_of("rv32im", "beqz a0, 1f; frob a0; 1: ret").at("simulated_cycles").is_null());
}

TEST_CASE("a stored worst path that is no bound is dropped") {
  store::Result result;
  result.functions = {{.original = {.worst_cycles = 5}},
                      {.original = {.worst_cycles = 5, .has_loop = true}},
                      {.original = {.worst_cycles = 5, .callees = {"g"}}}};
  // The first release's records are those without this key.
  nlohmann::json record = nlohmann::json::parse(store::encode(result));
  record.erase("invocation");
  std::vector<int> figures;
  for (const store::Function& function : store::decode(record.dump()).functions)
    figures.push_back(function.original.worst_cycles);
  CHECK(figures == std::vector{5, 0, 0});
}

}  // namespace whittle::test
