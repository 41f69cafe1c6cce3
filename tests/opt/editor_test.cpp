#include "opt/editor.hpp"

#include "common/test.hpp"
#include "ipa/contracts.hpp"
#include "sim/frequencies.hpp"

namespace whittle::test {
namespace {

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
  const isa::Target& machine = target("rv32im");
  const auto module = module_of(machine, function_text(machine, body + "ret"));
  const analysis::Contract contract = ipa::contracts_of(*module, {.unknowns = analysis::Unknowns::Abi}).at("f");
  opt::Settings settings;
  settings.goal = sim::Goal::Size;
  const opt::OptimizerContext shared(machine, settings);
  opt::FunctionContext context(shared, *machine.isa, contract);
  opt::BestVersions versions(context, sim::weighed(*module->find("f"), machine, {}), [](const ir::Function&) {});
  opt::Editor editor(context, versions);
  editor.begin({.work = budgets::kSecond});
  const auto is_dead = [](const ir::Instruction& insn) { return isa::print(insn.instruction).starts_with("li "); };
  const auto is_needed = [](const ir::Instruction& insn) { return insn.instruction.form->mnemonic == "xori"; };
  editor.run_as("faulty", opt::Threshold::Gain, [&] {
    for (const ir::BlockId id : editor.blocks()) {
      const std::vector<ir::Instruction>& code = editor.graph()[id].body;
      if (code.empty() || (!is_dead(code[0]) && !is_needed(code[0]))) continue;
      ir::Patch patch = editor.patch();
      patch.erase({.block = id, .index = 0});
      REQUIRE(editor.propose(std::move(patch)));
    }
  });
  REQUIRE_FALSE(editor.commit());
  const std::vector<ir::Instruction>& best = versions.best().function.insns;
  return {.dead_left = std::ranges::count_if(best, is_dead),
          .has_needed = std::ranges::any_of(best, is_needed),
          .unproved = context.statistics["faulty"].refused.at(static_cast<size_t>(opt::Refusal::Unproved))};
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

}  // namespace whittle::test
