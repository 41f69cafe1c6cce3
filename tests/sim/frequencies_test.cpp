#include "sim/frequencies.hpp"

#include "asm/read/module.hpp"
#include "common/test.hpp"

namespace whittle::test {
namespace {

/// How often each step runs, if each branch is taken with the next of `probability`, or as guessed if there are none.
std::vector<double> runs_of(const std::string& body, std::vector<double> probability = {}) {
  const isa::Target& machine = target("rv32im");
  const auto module = assembly::read_module(machine, "f.s", function_text(machine, body));
  ir::Function function = module->functions[0];
  auto next = probability.begin();
  for (ir::Instruction& step : function.insns) {
    if (next != probability.end() && !step.effect->jumps.is_const()) step.probability = *next++;
  }
  const analysis::Cfg cfg(function, machine);
  const sim::Frequencies counted(function, cfg);
  std::vector<double> runs(function.insns.size());
  for (size_t step = 0; step < runs.size(); ++step) runs[step] = std::round(counted.runs(step) * 1000) / 1000;
  return runs;
}

}  // namespace

TEST_CASE("the head of a loop runs nine times for each entry, at any depth") {
  CHECK(runs_of("1: addi a0, a0, 1; 2: addi a1, a1, 1; blt a1, a2, 2b; blt a0, a2, 1b; ret") ==
        std::vector<double>{9, 81, 81, 9, 1});
}

TEST_CASE("a loop with two ways in runs as its odds say") {
  // x = 1/2 + y/2, and y = 1/2 + x.
  CHECK(runs_of("blt a0, a1, 2f; 1: addi a0, a0, 1; 2: blt a0, a2, 1b; ret", {0.5, 0.5}) ==
        std::vector<double>{1, 1.5, 2, 1});
}

TEST_CASE("a loop with no way out still has a finite count") {
  CHECK(runs_of("1: sw a0, 0(a1); j 1b") == std::vector<double>{9, 9});
}

}  // namespace whittle::test
