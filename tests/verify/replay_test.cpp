// The prover replays a counterexample on its own terms. Here the simulator, which shares only the specs, does so too.

#include <toml++/toml.h>

#include "common/test.hpp"
#include "ipa/contracts.hpp"
#include "sim/machine.hpp"
#include "verify/equivalence.hpp"

namespace whittle::test {
namespace {

using Inputs = std::vector<std::pair<std::string, term::Bits>>;

/// Each is a target and two bodies.
std::vector<std::array<std::string, 3>> differing_pairs() {
  std::vector<std::array<std::string, 3>> pairs{
      {"arm7", "cmp r0, r1; movlt r0, r1; bx lr", "cmp r0, r1; movcc r0, r1; bx lr"},
      {"arm9-thumb", "ldr r1, =0x12345; lsl r1, r0; mov r0, r1; bx lr",
       "ldr r1, =0x12345; ror r1, r0; mov r0, r1; bx lr"},
      {"esp32", "entry a1, 32; sext a2, a2, 7; retw", "entry a1, 32; sext a2, a2, 8; retw"},
      {"rv32gc", "fadd.s fa0, fa0, fa1; ret", "fadd.s fa0, fa0, fa1, rne; ret"}};
  const toml::table file = toml::parse_file(source_path("tests/data/pairs.toml"));
  for (const toml::node& node : *file["pair"].as_array()) {
    const auto field = [&](std::string_view key) { return node.at_path(key).value_or(std::string()); };
    if (field("verdict") == "differ") pairs.push_back({field("target"), field("a"), field("b")});
  }
  return pairs;
}

std::string simulated(const assembly::Module& module, const Inputs& inputs, isa::Reg result) {
  const linker::Image image = linker::link(std::array{&module});
  const sim::Model model(module.target);
  sim::Machine machine(model, image);
  for (const auto& [name, value] : inputs) machine.set(module.target.isa->register_named(name, {}), value);
  const sim::Outcome outcome = machine.call(image.symbols.at("f"), {}, {.instructions = 1000});
  return outcome.stop == sim::Stop::Returned ? fmt::format("{:#x}", machine.get(result))
                                             : std::string(describe(outcome.stop));
}

}  // namespace

TEST_CASE("the simulator gives the results that a refutation shows") {
  verify::Prover prover;
  std::set<std::string> replayed;
  for (const auto& [target_name, body_a, body_b] : differing_pairs()) {
    const isa::Target& machine = target(target_name);
    const isa::Isa& isa = *machine.isa;
    const auto a = module_of(machine, function_text(machine, body_a));
    const auto b = module_of(machine, function_text(machine, body_b));
    const analysis::Contract of_a = ipa::contracts_of(*a, {.unknowns = analysis::Unknowns::Abi}).at("f");
    const analysis::Contract of_b = ipa::contracts_of(*b, {.unknowns = analysis::Unknowns::Abi}).at("f");
    const verify::Answer answer =
        verify::may_replace(prover, {.function = *a->find("f"), .contract = of_a},
                            {.function = *b->find("f"), .contract = of_b}, {}, {.work = 200'000'000});
    const Inputs& inputs = answer.counterexample.inputs;
    // The simulator has a stack, a caller and symbols of its own, and sets only the registers of the window.
    const auto is_free = [&](const auto& input) {
      const std::optional<isa::Reg> reg = isa.find_register(input.first);
      return reg && *reg != machine.abi.link && *reg != machine.abi.stack_pointer &&
             (isa.window == nullptr || isa.window->members[*reg]);
    };
    const auto is_closed = [](const ir::Function& function) {
      // A barrier may do what no spec says, and the simulator does not.
      const auto is_barrier = [](const ir::Instruction& step) { return step.effect->event == isa::Event::Barrier; };
      return std::ranges::none_of(function.insns, is_barrier) &&
             std::ranges::all_of(function.symbols(),
                                 [&](const std::string& name) { return function.labels.contains(name); });
    };
    if (answer.verdict != verify::Verdict::Refuted || !std::ranges::all_of(inputs, is_free) ||
        !is_closed(*a->find("f")) || !is_closed(*b->find("f")))
      continue;
    for (const auto& [what, original, replacement] : answer.counterexample.differences) {
      const std::optional<isa::Reg> reg = isa.find_register(what);
      if (!reg || !of_a.results[*reg] || !original.starts_with("0x") || !replacement.starts_with("0x")) continue;
      INFO(body_a << " against " << body_b << ": " << what);
      CHECK(simulated(*a, inputs, *reg) == original);
      CHECK(simulated(*b, inputs, *reg) == replacement);
      replayed.insert(isa.spec.name);
    }
  }
  CHECK(replayed.size() == 5);
}

}  // namespace whittle::test
