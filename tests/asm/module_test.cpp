#include <absl/strings/str_replace.h>

#include "analysis/contract.hpp"
#include "asm/write/rewrite.hpp"
#include "common/test.hpp"
#include "ipa/contracts.hpp"
#include "isa/syntax.hpp"

namespace whittle::test {
namespace {

std::string listing_of(const std::string& target_name, const std::string& text, const std::string& function = "f") {
  const auto module = module_of(target(target_name), text);
  const ir::Function* found = module->find(function);
  return found == nullptr
             ? "missing"
             : fmt::format("{}{}{}", fmt::join(ir::listing(*found), "; "), found->unreadable, found->obstacle);
}

}  // namespace

TEST_CASE("a file as people save it reads like a clean one") {
  const std::string text = GENERATE(as<std::string>(), "f:\n\taddi a0, a0, 35\n\tret\n",
                                    "\xEF\xBB\xBF"
                                    "f:\r\n\taddi a0, a0, 35\r\n\tret",
                                    "\t.TEXT\nf : ADDI X10,A0,0X23 ; RET",
                                    "# gr\xC3\xBC\xC3\x9F \xE4\xB8\x96\xE7\x95\x8C \xFF; it's\nf: /* a\nb */ addi a0, "
                                    "/* c */ a0, '#' // d\n ret # \"e\n",
                                    ".equ N, M + 5\nM = 30\n.globl f\nf:\n.loc 1 2 3\n.LVL0:\naddi a0, a0, N\n.section "
                                    ".rodata\n.string \"x;#\"\n.previous\nret\n");
  INFO(text);
  CHECK(listing_of("rv32im", text) == "addi a0, a0, 35; ret");
}

TEST_CASE("numbered labels go to the nearest of their number") {
  const auto module = module_of(target("rv32im"), "f: 1: beqz a0, 1f; 1: beqz a1, 1f; bnez a2, 1b; 1: ret");
  const analysis::Cfg cfg(module->functions.at(0), module->target);
  CHECK(cfg[0].target == 1);
  CHECK(cfg[1].target == 3);
  CHECK(cfg[2].target == 1);
  CHECK(cfg.has_loop());
}

TEST_CASE("the assembler's own filling of delay slots is modelled") {
  CHECK(listing_of("pic32", "f: addu $2, $4, $5; jr $31") == "jr $ra; addu $v0, $a0, $a1");
  CHECK(listing_of("pic32", "f: move $31, $4; jr $31") == "move $ra, $a0; jr $ra; nop");
  CHECK(listing_of("pic32", "f: addu $2, $4, $5; 1: jr $31") == "addu $v0, $a0, $a1; jr $ra; nop");
  CHECK(listing_of("pic32", "f: li $2, 1; beql $4, $0, 1f; 1: jr $31") ==
        "li $v0, 1; beqzl $a0, 1f; nop; 1:; jr $ra; nop");
  CHECK(listing_of("pic32", ".set noreorder; .set push; .set reorder; .set pop; f: jr $31; li $2, 1") ==
        "jr $ra; li $v0, 1");
}

TEST_CASE("a place in the data keeps its name when the text before it changes") {
  const std::string text =
      "f: lui a0, %hi(.LANCHOR1); ret; .data; .set .LANCHOR0, . + 64; .word 1; .set .LANCHOR1, . + 64";
  const auto first_of = [](const std::string& all) {
    return module_of(target("rv32im"), all)->find("f")->insns[0].instruction;
  };
  CHECK(first_of(text) == first_of("g: nop; ret; .globl f;" + text));
  CHECK_FALSE(first_of(text) == first_of(absl::StrReplaceAll(text, {{"(.LANCHOR1)", "(.LANCHOR0)"}})));
}

TEST_CASE("functions are found without directives") {
  const auto module = module_of(
      target("rv32im"), "main: call helper; again: ret; helper: ret; .globl other; other: ret; .data; table: .word 1");
  CHECK(module->function_names() == std::vector<std::string>{"main", "helper", "other"});
}

TEST_CASE("a callee keeps what its own file relies on") {
  const isa::Target& machine = target("rv32im");
  const auto kept = [&](const std::string& caller) {
    const auto module = module_of(machine, "g: addi a0, a0, 1; ret\n.globl f\nf: mv s0, ra; " + caller + "; jr s0");
    const ipa::Knowledge knowledge{.signatures = {{"g", {.results = isa::set_of({machine.abi.results[0]})}}}};
    const isa::RegSet live = ipa::contracts_of(*module, knowledge).at("g").at_return;
    return live[machine.isa->register_named("t4", {})];
  };
  CHECK(kept("call g; add a0, a0, t4"));
  CHECK_FALSE(kept("call g; li t4, 0; mv ra, s0; ret"));
  CHECK(kept("la a5, g; jalr a5; li t4, 0; mv ra, s0; ret"));
  CHECK(kept(".word 0; call g"));
}

TEST_CASE("rewriting touches only the statements that changed") {
  const isa::Target& machine = target("pic32");
  const auto module = module_of(
      machine,
      "# top\r\nf:\tsll $2, $4, 1 # twice\r\n\taddu $2, $2, $2\r\n\tjr $31\r\n\r\n.globl g\r\ng:  jr $31 # kept\r\n");
  const ir::Function changed = module->find("f")->with(
      0, 3, {.instructions = {isa::parse_one(*machine.isa, "jr $ra"), isa::parse_one(*machine.isa, "sll $2, $4, 2")}});
  CHECK(assembly::rewrite(*module, {&changed, 1}) ==
        "# top\r\nf:\t.set push\r\n\t.set noreorder\r\n\t.set noat\r\n\tjr\t$ra\r\n\tsll\t$v0, $a0, 2\r\n\t.set "
        "pop\r\n\r\n.globl g\r\ng:  jr $31 # kept\r\n");
  CHECK(assembly::rewrite(*module, {}) == module->source.text);
}

}  // namespace whittle::test
