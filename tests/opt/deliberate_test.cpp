// What must stay though it seems to do nothing, and the last proof.

#include "opt/timing/deliberate.hpp"

#include <absl/strings/str_replace.h>

#include "common/optimized.hpp"
#include "common/tools.hpp"
#include "ipa/contracts.hpp"
#include "isa/syntax.hpp"
#include "opt/callers.hpp"
#include "opt/optimize.hpp"
#include "support/text.hpp"

namespace whittle::test {
namespace {

/// A function `f` with its deliberate steps marked.
struct Marked {
  Marked(const std::string& name, const std::string& body)
      : module(module_of(target(name), function_text(target(name), body))),
        contract(ipa::contracts_of(*module, {}).at("f")),
        function(opt::with_deliberate_insns(*module->find("f"), contract, prover)) {}

  /// A letter for each step: D if it is deliberate.
  std::string marks() const {
    std::string letters;
    for (const ir::Instruction& step : function.insns) letters += step.is_deliberate ? 'D' : '.';
    return letters;
  }

  verify::Prover prover;
  std::unique_ptr<assembly::Module> module;
  analysis::Contract contract;
  ir::Function function;
};

size_t lines_with(const std::string& text, const std::string& pattern) {
  const std::regex wanted(pattern);
  return std::ranges::count_if(split(text, "\n"),
                               [&](const std::string& line) { return std::regex_search(line, wanted); });
}

/// The assembly of some C for the RV32, as GCC makes it and as `opt` does. `opt` sees the C, or only the assembly.
std::pair<std::string, std::string> before_and_after(const std::string& source, const std::string& flag, bool sees_c) {
  const ScratchFolder scratch;
  const std::string text = source +
                           "\n__attribute__((zero_call_used_regs(\"skip\"))) unsigned waste(unsigned x, unsigned y) { "
                           "return (x ^ y) + ((x & y) << 1); }";
  gcc(target("rv32imac"), {"-O2", flag, "-S", scratch.write("a.c", text), "-o", scratch / "a.s"});
  const std::string before = read_text(scratch / "a.s");
  const Optimized after = sees_c ? optimize("rv32imac", "a.c", text, {"--effort", "40", "--", flag})
                                 : optimize("rv32imac", "a.s", before, {"--effort", "40"});
  CHECK(after.functions.back().at("status") == "changed");
  return {before, after.assembly};
}

}  // namespace

TEST_CASE("waits, repeated checks and atomic sequences are deliberate") {
  const auto [name, body, marks] = GENERATE(table<std::string, std::string, std::string>({
      {"rv32im", "li a2, 1; sw a2, 0(a0); li a1, 0; nop; lw a0, 4(a0); addi a0, a0, 1; ret", ".DDDD.."},
      {"rv32im", "li a2, 1; sw a2, 0(a0); j 1f; 1: li a1, 0; lw a0, 4(a0); addi a0, a0, 1; ret", ".DDDD.."},
      {"rv32im", "li a2, 1; sw a2, 0(a0); li a1, 0; lw a0, 4(a0); ret", "....."},
      {"pic32", "sw $a1, 0($a0); jr $ra; nop", "..."},
      {"rv32im", "li t0, 9; 1: addi t0, t0, -1; bnez t0, 1b; ret", ".DD."},
      {"rv32im", "li t0, 9; 1: add a0, a0, a0; addi t0, t0, -1; bnez t0, 1b; ret", "....."},
      {"rv32im", "bltu a0, a1, 1f; mv t0, a0; bgtu a1, t0, 1f; li a0, 1; 1: ret", ".DD.."},
      {"rv32im", "li t0, 5; bne a0, t0, 1f; addi t1, a0, -9; bgez t1, 1f; li a0, 1; 1: ret", "..DD.."},
      {"pic32", "sltu $v0, $a0, $a1; sltu $v1, $a0, $a1; tne $v0, $v1; addiu $v1, $v1, 1; jr $ra; nop", "DDD..."},
      {"pic32", "teq $a1, $zero; divu $zero, $a0, $a1; jr $ra; mflo $v0", "...."},
      {"rv32im", "lw t0, 0(a0); sw t0, 0(a1); li t0, 0; li t0, 7; add a0, a0, t0; ret", "..D..."},
      {"rv32im", "bltu a0, a1, 1f; blt a0, a1, 1f; li a0, 1; 1: ret", "...."},
      {"rv32imac", "not a2, a1; 1: lr.w t0, (a0); and t1, t0, a2; sc.w t1, t1, (a0); bnez t1, 1b; mv a0, t0; ret",
       ".DDDD.."},
      {"pic32", "ll $t0, 0($a0); addiu $t0, $t0, 1; sc $t0, 0($a0); jr $ra; move $v0, $t0", "DDD.."},
  }));
  INFO(body);
  CHECK(Marked(name, body).marks() == marks);
}

TEST_CASE("no version is proved that drops, moves or parts deliberate steps") {
  Marked wait("rv32im", "mv t0, a2; mv t1, t0; sw t1, 0(a0); addi a3, a1, 1; nop; lw a1, 4(a0); add a0, a3, a1; ret");
  REQUIRE(wait.marks() == "..DDDD..");
  verify::Checker checker(wait.prover, {.function = wait.function, .contract = wait.contract}, {});
  const auto is_proved = [&](const std::vector<size_t>& order) {
    ir::Function version = wait.function;
    version.insns.clear();
    for (const size_t step : order) version.insns.push_back(wait.function.insns[step]);
    return checker.check({.function = version, .contract = wait.contract}, {}).verdict == verify::Verdict::Proved;
  };
  CHECK(is_proved({0, 0, 1, 2, 3, 4, 5, 6, 7}));
  CHECK_FALSE(is_proved({0, 1, 2, 3, 5, 6, 7}));
  CHECK_FALSE(is_proved({0, 1, 2, 4, 3, 5, 6, 7}));
  CHECK_FALSE(is_proved({0, 1, 2, 3, 0, 4, 5, 6, 7}));
}

TEST_CASE("what a compiler adds against attacks stays") {
  const auto [source, flag, pattern] = GENERATE(table<std::string, std::string, std::string>({
      {"int f(const unsigned *key, unsigned g) { return (key[0] ^ key[1]) == g; }", "-fzero-call-used-regs=used-gpr",
       "\tli\t.*, ?0$"},
      {"void boot(void), fail(void); void f(int a, int b) { if (a == b) boot(); else fail(); }",
       "-fharden-conditional-branches", "\tb(eq|ne)"},
      {"int f(unsigned a, unsigned b) { return a < b; }", "-fharden-compares", "\t(b(eq|ne)|s[lg]tu)"},
      {"void g(char *); void f(void) { char text[16]; g(text); }", "-fstack-protector-all", "\tli\t.*, ?0$"},
      {"void f(volatile int *pin) { *pin = 1; volatile int d = 0; d++; d++; *pin = 0; }", "-O2", "\t[ls]w\t"},
  }));
  const bool sees_c = GENERATE(true, false);
  const auto [before, after] = before_and_after(source, flag, sees_c);
  INFO(before << after);
  CHECK(lines_with(before, pattern) > 1);
  CHECK(lines_with(after, pattern) == lines_with(before, pattern));
}

TEST_CASE("a masked select does not become a branch") {
  const std::string source = R"(
    unsigned pick(unsigned secret, unsigned a, unsigned b) {
      unsigned mask = -(unsigned)(secret != 0);
      __asm__ volatile("" : "+r"(mask));
      return (a & mask) | (b & ~mask);
    })";
  CHECK(lines_with(before_and_after(source, "-O2", GENERATE(true, false)).second, "\tb") == 0);
}

TEST_CASE("hand-written code keeps what it writes for no visible reason") {
  const auto [name, body, kept] = GENERATE(table<std::string, std::string, std::string>({
      {"esp8266", "l32i a2, a1, 4; wsr a2, sar; l32i a2, a1, 0; ret", "wsr"},
      {"rv32im", "addi t3, a0, 1; mv a1, a0; mv a0, a1; ret", "t3"},
      {"rv32im", "addi t3, a0, 1; mv t0, a0; mv a0, t0; tail g", "t3"},
      {"cortex-m0", ".syntax unified; cmp r0, r1; bx lr", "cmp"},
      {"cortex-m0", ".syntax unified; str r1, [r0]; b 1f; 1: b 2f; 2: ldr r0, [r0, #4]; bx lr", "b 2f"},
  }));
  CHECK(has(optimize(name, "a.s", function_text(target(name), body), {"--effort", "40"}).assembly, kept));
}

TEST_CASE("the last proof catches a faulty pass") {
  const isa::Target& machine = target("rv32im");
  const auto module = module_of(machine, R"(
    .type g, @function
    g: xor t0, a0, a1; and a0, a0, a1; slli a0, a0, 1; add a0, a0, t0; ret
    .size g, .-g
    .globl f
    .type f, @function
    f: addi sp, sp, -16; sw ra, 12(sp); li t3, 7; call g; add a0, a0, t3; lw ra, 12(sp); addi sp, sp, 16; ret
    .size f, .-f)");
  const auto with_extra = [&](const std::string& line) {
    opt::Settings settings{.functions = {"g"}};
    settings.search.work = 40'000'000;
    settings.unproved_pass = [&](ir::Function& function) {
      function.insns.emplace(function.insns.end() - 1, isa::parse_one(*machine.isa, line),
                             function.insns.back().statement);
    };
    return opt::optimize(*module, {}, settings);
  };
  const opt::FileResult harmless = with_extra("li t4, 1");
  CHECK(harmless.functions[0].status == opt::FunctionResult::Status::Changed);
  CHECK(has(harmless.assembly, "t4"));
  // The second spoils a value that only the caller needs, and the third one that the ABI preserves.
  for (const char* const line : {"addi a0, a0, 1", "li t3, 1", "li s4, 1", "sw a0, 0(a1)"}) {
    const opt::FileResult result = with_extra(line);
    CHECK(has(result.functions[0].reason, "read back, could not be proved"));
    CHECK(result.assembly == module->source.text);
  }
}

TEST_CASE("a caller is not proved with a new callee that need not keep what the caller needs") {
  const auto module = module_of(target("rv32im"), R"(
    .type g, @function
    g: addi a0, a0, 1; ret
    .size g, .-g
    .type f, @function
    f: mv t3, ra; call g; jr t3
    .size f, .-f)");
  const auto renewed = assembly::read_again(
      *module, absl::StrReplaceAll(module->source.text, {{"addi a0, a0, 1", "li t4, 1; add a0, a0, t4"}}));
  ipa::Contracts contracts = ipa::contracts_of(*module, {});
  verify::Prover prover;
  const ir::Function& caller = *module->find("f");
  verify::Checker checker(prover, {.function = caller, .contract = contracts.at("f")}, {});
  const auto verdict = [&] {
    const opt::NewCallees callees(contracts, *renewed, {}, {"g"});
    CHECK(callees.changed_callees("f") == std::set<std::string>{"g"});
    return checker.check({.function = caller, .contract = callees.contract_of("f")}, {}).verdict;
  };
  CHECK(verdict() == verify::Verdict::Proved);
  // As if the analysis of liveness had missed that the result is needed.
  contracts.at("f").unpromised.at("g").set(module->target.abi.results[0]);
  CHECK(verdict() != verify::Verdict::Proved);
}

}  // namespace whittle::test
