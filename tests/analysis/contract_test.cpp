// Liveness, the summaries of calls, and what functions owe to their callers.

#include "analysis/liveness.hpp"
#include "common/test.hpp"
#include "ipa/contracts.hpp"

namespace whittle::test {
namespace {

using analysis::Unknowns;

/// A file of RV32 functions. Those whose name starts with a capital are global.
std::unique_ptr<assembly::Module> file_of(const std::map<std::string, std::string>& functions) {
  std::string text;
  for (const auto& [name, body] : functions) {
    text += fmt::format("{1}\n.type {0}, @function\n{0}: {2}\n.size {0}, .-{0}\n", name,
                        std::isupper(name[0]) != 0 ? ".globl " + name : "", body);
  }
  return module_of(target("rv32im"), text);
}

std::string calling(const std::string& body) {
  return "addi sp, sp, -16; sw ra, 12(sp); " + body + "; lw ra, 12(sp); addi sp, sp, 16; ret";
}

/// Those of some registers that are in a set.
std::string among(const isa::RegSet& set, const std::vector<std::string>& names,
                  const std::string& machine = "rv32im") {
  std::vector<std::string> found;
  for (const std::string& name : names) {
    if (set[target(machine).isa->register_named(name, {})]) found.push_back(name);
  }
  return fmt::to_string(fmt::join(found, " "));
}

analysis::Callee callee_of(const std::string& name, const std::string& body, Unknowns unknowns) {
  const auto module = file_of({{"f", calling("call " + name)}, {name, body}});
  return ipa::contracts_of(*module, {.unknowns = unknowns}).at("f").callee({.callee = name});
}

}  // namespace

TEST_CASE("a summary says what a callee may read and change on any path") {
  const std::vector<std::string> watched{"a0", "a1", "a2", "t0", "s0", "sp"};
  const auto [body, reads, clobbers] = GENERATE(table<std::string, std::string, std::string>({
      {"add a0, a0, a2; ret", "a0 a2 sp", "a0"},
      {"beqz a0, 1f; mv t0, a1; 1: ret", "a0 a1 sp", "t0"},
      {"addi sp, sp, -16; sw s0, 0(sp); li s0, 2; mul a0, a0, s0; lw s0, 0(sp); addi sp, sp, 16; ret", "a0 sp", "a0"},
      // It restores the register from another slot than the one that saves it.
      {"addi sp, sp, -16; sw s0, 0(sp); sw a0, 4(sp); lw s0, 4(sp); addi sp, sp, 16; ret", "a0 s0 sp", "s0"},
      // It looks at what it has saved.
      {"addi sp, sp, -16; sw s0, 0(sp); li s0, 2; lw s0, 0(sp); mv a0, s0; addi sp, sp, 16; ret", "s0 sp", "a0"},
      {"addi sp, sp, 16; ret", "sp", "sp"},
      {"li a1, 0; tail elsewhere", "a0 a2 sp", "a0 a1 a2 t0"},
      {calling("beqz a0, 1f; call g; li t0, 1; 1:"), "a0 sp", "t0"},
  }));
  INFO(body);
  const analysis::Callee callee = callee_of("g", body, Unknowns::Abi);
  CHECK(among(callee.reads, watched) == reads);
  CHECK(among(callee.clobbers, watched) == clobbers);
}

TEST_CASE("without facts, a call may read all that any convention gives it") {
  const std::vector<std::string> watched{"a0", "a7", "t2", "t3", "s5"};
  const analysis::Callee local = callee_of("g", "addi a0, a0, 1; ret", Unknowns::Worst);
  CHECK(among(local.reads, watched) == "a0 s5");
  CHECK(among(local.clobbers, watched) == "a0 s5");
  // The linker may put another function in the place of a global one.
  const analysis::Callee global = callee_of("G", "addi a0, a0, 1; ret", Unknowns::Worst);
  CHECK(among(global.reads, watched) == "a0 a7 t2 s5");
  CHECK(among(global.clobbers, watched) == "a0 a7 t2 t3 s5");
  const auto module = file_of({{"f", calling("call __mulsi3")}});
  for (const auto& [unknowns, reads] : {std::pair(Unknowns::Worst, "a0 a7 t2 s5"), std::pair(Unknowns::Abi, "a0")})
    CHECK(among(ipa::contracts_of(*module, {.unknowns = unknowns}).at("f").callee({.callee = "__mulsi3"}).reads,
                watched) == reads);
}

TEST_CASE("no function is taken not to return for its name") {
  const auto module =
      file_of({{"f", calling("call " + std::string(GENERATE("_Exit", "__cxa_throw", "__stack_chk_fail")))}});
  CHECK(analysis::Cfg(module->functions[0], module->target)[2].next == 3);
}

TEST_CASE("without facts, each register that may hold a result is live at a return") {
  const auto live = [](const std::string& name, const std::string& body, const std::vector<std::string>& watched,
                       const ipa::Knowledge& knowledge = {}) {
    const auto module = module_of(target(name), function_text(target(name), body));
    return among(ipa::contracts_of(*module, knowledge).at("f").at_return, watched, name);
  };
  CHECK(live("pic32", "jr $ra; nop", {"v1", "a1", "a2"}) == "v1 a1");
  CHECK(live("pic32", "jr $ra; nop", {"v1", "a1", "a2"}, {.unknowns = Unknowns::Abi}) == "v1");
  CHECK(live("arm9", "bx lr", {"r3", "ip", "Z"}) == "r3");
  CHECK(live("arm9", "cmp r0, r1; bx lr", {"ip", "Z"}) == "Z");
  CHECK(live("arm9", "adds ip, r0, r1; bx lr", {"ip", "Z"}) == "ip");
  CHECK(live("arm9", "mov r3, #0; bx lr", {"r3", "ip"}) == "r3 ip");
  const std::vector<std::string> watched{"t0", "t1", "t2"};
  CHECK(live("rv32im", "li t0, 5; add a0, a0, t0; ret", watched).empty());
  CHECK(live("rv32im", "li t0, 5; li t1, 6; li t0, 7; add a0, a0, t0; ret", watched) == "t1");
  CHECK(live("rv32im", "li t1, 6; ret", watched, {.live_out = isa::RegSet()}).empty());
  // It clears a register, so it must not leave anything in another.
  CHECK(live("rv32im", "li t0, 5; add a0, a0, t0; li t1, 0; ret", watched) == "t1 t2");
}

TEST_CASE("a function keeps what is live across any call to it") {
  const std::vector<std::string> watched{"t3", "t4", "t5"};
  const auto module = file_of({{"f", calling("li t3, 1; call g; add a0, a0, t3")},
                               {"g", calling("li t4, 2; call h; add a0, a0, t4")},
                               {"h", "addi a0, a0, 1; ret"},
                               {"k", "addi a0, a0, 1; ret"},
                               {"m", "mv t0, ra; call k; xor ra, t0, a0; ret"}});
  const ipa::Contracts contracts = ipa::contracts_of(*module, {});
  CHECK(among(contracts.at("g").at_return, watched) == "t3");
  CHECK(among(contracts.at("h").at_return, watched) == "t3 t4");
  CHECK(among(contracts.at("f").unpromised.at("g"), watched) == "t4 t5");
  // Its caller leaves by a jump that only looks like a return.
  CHECK(among(contracts.at("k").at_return, watched) == "t3 t4 t5");
}

TEST_CASE("liveness follows delay slots, predicates and barriers") {
  const auto [name, body, watched, live] =
      GENERATE(table<std::string, std::string, std::vector<std::string>, std::string>({
          {"pic32", "beq $a0, $zero, 1f; li $t0, 1; nop; 1: addu $v0, $t0, $t1; jr $ra; nop", {"t0", "t1"}, "t1"},
          {"pic32", "beql $a0, $zero, 1f; li $t0, 1; nop; 1: addu $v0, $t0, $t1; jr $ra; nop", {"t0", "t1"}, "t0 t1"},
          {"arm9", "moveq r0, #1; bx lr", {"r0", "r2", "Z", "C"}, "r0 Z"},
          {"rv32im", "1: add a0, a0, t0; mv t0, t1; bnez a0, 1b; ret", {"t0", "t1", "t2"}, "t0 t1"},
          {"rv32im", "li t0, 0; fence; ret", {"t0", "t1"}, "t1"},
          {"rv32im", "li t0, 0; mv ra, a0; ret", {"t0", "t1"}, "t1"},
      }));
  INFO(body);
  const auto module = module_of(target(name), function_text(target(name), body));
  const ir::Function& function = module->functions[0];
  const analysis::Contract contract = ipa::contracts_of(*module, {.unknowns = Unknowns::Abi}).at("f");
  const analysis::Cfg cfg(function, module->target);
  const analysis::StackAnalysis stack(function, cfg, contract);
  CHECK(among(analysis::Liveness(function, cfg, contract, stack).before(0), watched, name) == live);
}

}  // namespace whittle::test
