#include "opt/timing/leaks.hpp"

#include <sstream>

#include "cli/arguments.hpp"
#include "common/test.hpp"
#include "ipa/contracts.hpp"

namespace whittle::test {
namespace {

/// The two need not be equivalent: the check looks only at what their timing shows.
bool leaks_more(const std::string& name, const std::string& before, const std::string& after) {
  const isa::Target& machine = target(name);
  const auto original = module_of(machine, function_text(machine, before));
  const auto version = module_of(machine, function_text(machine, after));
  const analysis::Contract contract = ipa::contracts_of(*original, {}).at("f");
  const sim::Model model(machine);
  verify::Prover prover;
  return opt::LeakCheck(model, prover, *original->find("f"), contract).finds_new_leak(*version->find("f"));
}

}  // namespace

TEST_CASE("a branch may be spelled anew, but not traded for one on other data") {
  const std::string on_a0 = "sltu t0, a0, a2; beqz t0, 1f; li a3, 1; 1: ret";
  CHECK_FALSE(leaks_more("rv32im", on_a0, "bgeu a0, a2, 1f; li a3, 1; 1: ret"));
  CHECK_FALSE(leaks_more("rv32im", on_a0, "bltu a0, a2, 1f; ret; 1: li a3, 1; ret"));
  CHECK_FALSE(leaks_more("rv32im", on_a0, "ret"));
  CHECK(leaks_more("rv32im", on_a0, "bgeu a1, a2, 1f; li a3, 1; 1: ret"));
  CHECK(leaks_more("rv32im", on_a0, "beq a0, a2, 1f; li a3, 1; 1: ret"));

  const auto on_bit = [](int offset, int mask) {
    return fmt::format("lw t0, {}(a0); andi t0, t0, {}; beqz t0, 1f; li a3, 1; 1: ret", offset, mask);
  };
  CHECK_FALSE(leaks_more("rv32im", on_bit(0, 1), "lw t1, 0(a0); slli t1, t1, 31; bgez t1, 1f; li a3, 1; 1: ret"));
  CHECK(leaks_more("rv32im", on_bit(0, 1), on_bit(4, 1)));
  CHECK(leaks_more("rv32im", on_bit(0, 1), on_bit(0, 2)));
}

TEST_CASE("a predicate or a conditional move does not become a branch in place of another") {
  CHECK(leaks_more("arm9", "cmp r0, #0; beq 1f; mov r3, #1; 1: cmp r1, #0; movne r2, #5; bx lr",
                   "cmp r0, #0; movne r3, #1; cmp r1, #0; bxeq lr; mov r2, #5; bx lr"));
  CHECK(leaks_more("pic32", "beqz $a0, 1f; nop; move $v1, $a2; 1: jr $ra; movn $v0, $a3, $a1",
                   "beqz $a1, 1f; movn $v1, $a2, $a0; move $v0, $a3; 1: jr $ra; nop"));
}

TEST_CASE("what only a conditional return computes does not taint the loop that goes on") {
  const std::string rest = "ldrb r3, [r0], #1; eor r2, r2, r3; b 1b";
  CHECK_FALSE(leaks_more("arm9", "1: cmp r0, r1; bne 2f; mvn r0, r2; bx lr; 2: " + rest,
                         "1: cmp r0, r1; mvneq r0, r2; bxeq lr; " + rest));
}

TEST_CASE("in a loop, and through the frame, leaks are told apart by their sources") {
  const auto loop = [](const std::string& tested) {
    return fmt::format(
        "1: lw t0, 0(a0); lw t1, 0(a1); addi a0, a0, 4; addi a1, a1, 4; beqz {}, 2f; addi a3, a3, 1; "
        "2: bne a0, a2, 1b; ret",
        tested);
  };
  CHECK_FALSE(leaks_more("rv32im", loop("t0"), loop("t0")));
  CHECK(leaks_more("rv32im", loop("t0"), loop("t1")));

  const auto spilled = [](const std::string& reg) {
    return fmt::format(
        "addi sp, sp, -16; sw ra, 12(sp); sw {}, 0(sp); call g; lw t0, 0(sp); beqz t0, 1f; li a0, 1; "
        "1: lw ra, 12(sp); addi sp, sp, 16; ret",
        reg);
  };
  CHECK_FALSE(leaks_more("rv32im", spilled("a1"), spilled("a1")));
  CHECK(leaks_more("rv32im", spilled("a1"), spilled("a2")));
}

TEST_CASE("a multiplier that stops early gets no other data, and no data on other paths") {
  const auto product = [](const std::string& operands) {
    return fmt::format("lw $t0, 0($a0); lw $t1, 4($a0); jr $ra; mul $v0, {}", operands);
  };
  CHECK_FALSE(leaks_more("pic32", product("$t0, $t1"), product("$t0, $t1")));
  CHECK(leaks_more("pic32", product("$t0, $t1"), product("$t1, $t0")));
  CHECK(leaks_more("pic32", "beqz $a0, 1f; nop; mul $v0, $a1, $a2; 1: jr $ra; nop",
                   "beqz $a0, 1f; mul $t0, $a1, $a2; move $v0, $t0; 1: jr $ra; nop"));
}

TEST_CASE("an address does not come to depend on more data") {
  const std::string both = "lw t0, 0(a0); lw t1, 4(a0); add a0, t0, t1; ret";
  CHECK_FALSE(leaks_more("rv32im", both, "addi a0, a0, 4; lbu a0, 1(a0); ret"));
  CHECK(leaks_more("rv32im", both, "add a0, a0, a1; lw a0, 0(a0); ret"));
  CHECK(leaks_more("rv32im", both, "add a1, a1, sp; lw a0, 0(a1); ret"));
}

TEST_CASE("constant time is the default of opt alone") {
  const auto is_on = [](const std::vector<std::string>& words) {
    std::ostringstream help;
    return cli::parse_arguments(words, help).value_or(cli::Arguments()).constant_time;
  };
  CHECK(is_on({"opt", "a.c"}));
  CHECK_FALSE(is_on({"opt", "a.c", "--no-constant-time"}));
  CHECK_FALSE(is_on({"search", "a.c"}));
  CHECK(is_on({"search", "a.c", "--constant-time"}));
}

}  // namespace whittle::test
