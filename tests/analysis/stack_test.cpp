// The analysis of the stack, and which slots are private.

#include "analysis/privacy.hpp"
#include "common/test.hpp"
#include "ipa/contracts.hpp"

namespace whittle::test {
namespace {

/// The analyses of the function `f`.
struct Analysed {
  Analysed(const std::string& name, const std::string& body, const ipa::Knowledge& knowledge = {})
      : machine(target(name)),
        module(module_of(machine, function_text(machine, body))),
        function(*module->find("f")),
        contract(ipa::contracts_of(*module, knowledge).at("f")),
        cfg(function, machine),
        stack(function, cfg, contract) {}

  /// A letter for each exit, in the order of the text: r for a return, t for a tail call, and o for any other.
  std::string exits() const {
    std::string letters;
    for (const size_t node : std::set(cfg.order().begin(), cfg.order().end())) {
      if (cfg[node].transfer == analysis::Transfer::Return || cfg[node].transfer == analysis::Transfer::Exit)
        letters += std::string_view("ort")[static_cast<size_t>(stack.exit_kind(node))];
    }
    return letters;
  }

  std::string altered_saved() const {
    return machine.isa->names(stack.altered & isa::RegSet(machine.abi.saved).set(machine.abi.stack_pointer));
  }

  /// A letter for each word of a frame of 16 bytes, from its lowest: h if it is private and hidden from callees, p if
  /// it is only private, and - if it is neither.
  std::string slots() const {
    const analysis::FramePrivacy privacy(function, cfg, contract, stack);
    std::string letters;
    for (int64_t offset = -16; offset < 0; offset += 4) {
      const char shown = privacy.is_private(offset) ? 'p' : '-';
      letters += privacy.is_hidden_from_callees(offset, stack) ? 'h' : shown;
    }
    return letters;
  }

  const isa::Target& machine;
  std::unique_ptr<assembly::Module> module;
  ir::Function function;
  analysis::Contract contract;
  analysis::Cfg cfg;
  analysis::StackAnalysis stack;
};

std::string framed(const std::string& body) { return "addi sp, sp, -16; " + body + "; addi sp, sp, 16; ret"; }

const ipa::Knowledge kByAbi{.unknowns = analysis::Unknowns::Abi};
const ipa::Knowledge kPlainMemory{.memory = ipa::StatedMemory::Plain};

}  // namespace

TEST_CASE("a jump is a return only if it takes the link from the entry on every path") {
  const auto [name, body, exits] = GENERATE(table<std::string, std::string, std::string>({
      {"rv32im", "ret", "r"},
      {"rv32im", "mv ra, a0; ret", "o"},
      {"rv32im", "mv t0, ra; jr t0", "r"},
      {"rv32im", "beqz a0, 1f; mv ra, a1; 1: ret", "o"},
      {"rv32im", framed("sw ra, 12(sp); call g; lw ra, 12(sp)"), "r"},
      {"rv32im", framed("sw ra, 12(sp); call g; lw ra, 8(sp)"), "o"},
      {"rv32im", framed("sw ra, 12(sp); beqz a0, 1f; sb a1, 13(sp); 1: lw ra, 12(sp)"), "o"},
      {"rv32im", framed("sw ra, 12(sp); addi sp, sp, 16; addi sp, sp, -16; lw ra, 12(sp)"), "o"},
      {"rv32im", "tail g", "t"},
      {"rv32im", "addi sp, sp, -16; tail g", "o"},
      {"rv32im", "jr a5", "o"},
      {"arm9", "push {r4, lr}; cmp r0, #0; popeq {r4, pc}; bl g; pop {r4, pc}", "rr"},
      {"arm7-thumb", "push {lr}; bl g; pop {r1}; bx r1", "r"},
      {"pic32", "addiu $sp, $sp, -24; jal g; sw $ra, 20($sp); lw $ra, 20($sp); jr $ra; addiu $sp, $sp, 24", "o"},
      {"pic32", "addiu $sp, $sp, -16; sw $ra, 12($sp); jal g; nop; lw $ra, 12($sp); jr $ra; addiu $sp, $sp, 16", "o"},
      {"esp32", "entry a1, 32; call8 g; retw", "r"},
  }));
  INFO(body);
  CHECK(Analysed(name, body).exits() == exits);
}

TEST_CASE("a register is kept only if it has its old value at every exit") {
  const auto [body, altered] = GENERATE(table<std::string, std::string>({
      {framed("sw s0, 0(sp); li s0, 1; lw s0, 0(sp)"), ""},
      {framed("sw s0, 0(sp); sw a0, 4(sp); lw s0, 4(sp)"), "s0"},
      {framed("sw s0, 0(sp); sw s1, 4(sp); lw s0, 4(sp); lw s1, 4(sp)"), "s0"},
      {framed("li s0, 1; sw s0, 0(sp); lw s0, 0(sp)"), "s0"},
      {framed("sw s0, 0(sp); li s0, 1; beqz a0, 1f; lw s0, 0(sp); 1:"), "s0"},
      {framed("sw s0, 0(sp); lh s0, 0(sp)"), "s0"},
      {framed("sw s0, 0(sp); sw ra, 4(sp); mv a0, sp; call g; lw s0, 0(sp); lw ra, 4(sp)"), "s0"},
      {"mv t0, s1; li s1, 3; mv s1, t0; ret", ""},
      {"addi sp, sp, 16; ret", "sp"},
  }));
  INFO(body);
  CHECK(Analysed("rv32im", body, kByAbi).altered_saved() == altered);
}

TEST_CASE("a frame escapes if any address in it may get out") {
  const auto [body, escapes] = GENERATE(table<std::string, bool>({
      {framed("addi t0, sp, 4; sw a0, 0(t0); lw a0, 4(sp)"), false},
      {framed("sw sp, 0(a0)"), true},
      {framed("add t0, sp, a0; lw a0, 0(t0)"), true},
      {framed("mv t0, a1; beqz a0, 1f; mv t0, sp; 1: lw a0, 0(t0)"), true},
      {framed("sw ra, 12(sp); xori a0, sp, 4; call g; lw ra, 12(sp)"), true},
      {framed("sw ra, 12(sp); mv t3, sp; call g; lw ra, 12(sp)"), false},
      {framed("mv t3, sp; fence"), true},
      {"sub sp, sp, a0; ret", true},
  }));
  INFO(body);
  CHECK(Analysed("rv32im", body, kByAbi).stack.escapes == escapes);
}

TEST_CASE("the size of a frame may come from a literal") {
  const Analysed large("cortex-m0",
                       ".syntax unified; ldr r3, 1f; add sp, r3; ldr r3, 2f; add sp, r3; bx lr; .align 2\n1: .word "
                       "-4096\n2: .word 4096");
  CHECK(large.stack.note(2, 2).depth == 4096);
  CHECK_FALSE(large.stack.has_variable_depth);
}

TEST_CASE("without facts, only the saves of a frame that nobody can reach are private") {
  const std::string save = "sw ra, 12(sp); ";
  const std::string restore = "; lw ra, 12(sp)";
  const auto [body, worst, plain, by_abi] = GENERATE_COPY(table<std::string, std::string, std::string, std::string>({
      {save + "sw a0, 0(sp); call g; lw a0, 0(sp)" + restore, "---p", "pppp", "ppph"},
      {save + "addi a0, sp, 4; call g; lw a0, 4(sp)" + restore, "----", "---p", "---h"},
      {save + "addi a0, sp, 12; call g" + restore, "----", "----", "----"},
      // The second store wipes the slot.
      {"sw a0, 0(sp); sw a1, 4(sp); lw a0, 0(sp); lw a1, 4(sp); sw zero, 0(sp)", "----", "-p--", "pppp"},
      // The function has no need to save s1.
      {"sw s0, 12(sp); sw s1, 8(sp); li s0, 3; mul a0, a0, s0; lw s0, 12(sp); lw s1, 8(sp)", "---p", "---p", "pphh"},
  }));
  INFO(body);
  CHECK(Analysed("rv32im", framed(body)).slots() == worst);
  CHECK(Analysed("rv32im", framed(body), kPlainMemory).slots() == plain);
  CHECK(Analysed("rv32im", framed(body), kByAbi).slots() == by_abi);
}

TEST_CASE("the compiler's facts tell spill slots from volatile ones") {
  Analysed one("rv32im",
               framed("sw ra, 12(sp); sw a0, 0(sp); sw a1, 4(sp); call g; lw a0, 0(sp); lw a1, 4(sp); lw ra, 12(sp)"),
               kPlainMemory);
  std::vector<ir::Instruction>& steps = one.function.insns;
  CHECK(one.slots() == "pppp");
  steps[2].is_spill = true;
  CHECK(one.slots() == "pppp");
  steps[5].is_spill = true;
  CHECK(one.slots() == "hppp");
  steps[6].is_volatile = true;
  CHECK(one.slots() == "h--p");
  one.function.facts = std::make_shared<ir::CompilerFacts>(ir::CompilerFacts{.calls_returns_twice = true});
  CHECK(one.slots() == "----");
}

}  // namespace whittle::test
