#include "opt/editor.hpp"

#include "common/test.hpp"
#include "ipa/contracts.hpp"
#include "isa/syntax.hpp"
#include "sim/frequencies.hpp"

namespace whittle::test {
namespace {

/// A function of RV32IM, ready for patches that save bytes.
struct Edited {
  explicit Edited(const std::string& body) : module(module_of(machine, function_text(machine, body))) {
    editor.begin({.work = budgets::kSecond});
  }

  const isa::Target& machine = target("rv32im");
  std::unique_ptr<assembly::Module> module;
  analysis::Contract contract = ipa::contracts_of(*module, {.unknowns = analysis::Unknowns::Abi}).at("f");
  opt::Settings settings{.goal = sim::Goal::Size};
  opt::OptimizerContext shared{machine, settings};
  opt::FunctionContext context{shared, *machine.isa, contract};
  opt::BestVersions versions{context, sim::weighed(*module->find("f"), machine, {}), [](const ir::Function&) {}};
  opt::Editor editor{context, versions};
};

struct Committed {
  ptrdiff_t dead_left;
  bool has_needed;
  uint64_t unproved;
};

/// Has a faulty pass erase every `li` and `xori`, each by a patch of its own. Of the function's blocks, the second has
/// a `xori` of the register `needed`, and the others a dead `li`. Each block stores `a1`, and `a0` is the result.
Committed erase_all(int blocks, std::string_view needed) {
  std::string body;
  for (int i = 0; i < blocks; ++i) {
    body += i == 1 ? fmt::format("xori {0}, {0}, 5", needed) : "li t0, 7";
    body += fmt::format("; sw a1, {0}(a2); lw t1, {0}(a3); beqz t1, 1f; sw t1, 0(a4); 1:\n", 4 * i);
  }
  Edited edited(body + "ret");
  opt::Editor& editor = edited.editor;
  const auto is_dead = [](const ir::Instruction& insn) { return isa::print(insn.instruction).starts_with("li "); };
  const auto is_needed = [](const ir::Instruction& insn) { return insn.instruction.form->mnemonic == "xori"; };
  editor.run_as("faulty", opt::Threshold::Gain, [&] {
    for (const ir::BlockId id : editor.blocks()) {
      const std::vector<ir::Instruction>& code = editor.graph()[id].body;
      if (code.empty() || (!is_dead(code[0]) && !is_needed(code[0]))) continue;
      ir::Patch patch = editor.patch();
      patch.erase({.block = id, .index = 0});
      const bool is_kept = editor.propose(std::move(patch));
      REQUIRE(is_kept);
    }
  });
  REQUIRE_FALSE(editor.commit());
  const std::vector<ir::Instruction>& best = edited.versions.best().function.insns;
  return {.dead_left = std::ranges::count_if(best, is_dead),
          .has_needed = std::ranges::any_of(best, is_needed),
          .unproved = editor.context.statistics["faulty"].refused.at(static_cast<size_t>(opt::Refusal::Unproved))};
}

}  // namespace

TEST_CASE("a commit drops a wrong patch, and keeps the others") {
  const auto [blocks, needed] = GENERATE(table<int, std::string>({{5, "a1"}, {5, "a0"}, {20, "a1"}}));
  INFO(blocks << " blocks, " << needed);
  const Committed committed = erase_all(blocks, needed);
  CHECK(committed.has_needed);
  CHECK(committed.dead_left == 0);
  CHECK(committed.unproved == 1);
}

TEST_CASE("a wrong patch far from where the proof fails costs at most one good patch") {
  const Committed committed = erase_all(20, "a0");
  CHECK(committed.has_needed);
  CHECK(committed.dead_left <= 1);
}

TEST_CASE("a patch may leave a branch that compares a register with itself") {
  const auto [branch, length] = GENERATE(table<std::string, size_t>({{"bne", 2}, {"beq", 3}}));
  Edited edited("mv a2, a1; " + branch + " a1, a2, 1f; sw a1, 0(a3); 1: ret");
  opt::Editor& editor = edited.editor;
  editor.run_as("coalesce", opt::Threshold::Gain, [&] {
    const ir::Position jump{.block = editor.blocks()[1], .index = 1};
    ir::Instruction same = editor.graph()[jump];
    same.instruction.arguments[1] = same.instruction.arguments[0];
    ir::Patch patch = editor.patch();
    patch.erase({.block = jump.block, .index = 0});
    patch.replace(jump, {same.instruction, same.statement});
    const bool is_kept = editor.propose(std::move(patch));
    REQUIRE(is_kept);
  });
  REQUIRE(editor.commit());
  CHECK(edited.versions.best().function.insns.size() == length);
}

}  // namespace whittle::test
