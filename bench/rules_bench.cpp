// The installed rules on compiled code, against the compiler that made it.

#include <benchmark/benchmark.h>

#include <chrono>

#include "ipa/contracts.hpp"
#include "isa/catalog.hpp"
#include "rules/file.hpp"
#include "rules/matcher.hpp"
#include "toolchain/input.hpp"

namespace whittle::bench {
namespace {

template <typename Work>
double seconds_of(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Control flow, liveness, and the matches with their new code.
size_t count_matches(const assembly::Module& module, const rules::Matcher& matcher) {
  size_t count = 0;
  const std::map<std::string, analysis::Contract> contracts = ipa::contracts_of(module, {});
  for (const ir::Function& function : module.functions) {
    const analysis::Contract& contract = contracts.at(function.name);
    const analysis::Cfg cfg(function, module.target);
    const analysis::Liveness liveness(function, cfg, contract);
    for (const rules::Block& block : rules::blocks_of(function, cfg, liveness, contract))
      count += matcher.choose(block).size();
  }
  return count;
}

void installed_rules(benchmark::State& state, const char* name) {
  const isa::Target target = isa::Catalog().target(name);
  const rules::RuleSet rule_set = rules::read_installed(target);
  const sim::Model model(target);
  rules::Matcher matcher(model, sim::Goal::Size);
  for (const rules::Rule& rule : rule_set.rules) matcher.add(rule);

  const std::filesystem::path programs = std::filesystem::path(WHITTLE_KERNELS) / "../programs";
  const toolchain::Compiler compiler(target, {.compiler = {}, .flags = {"-I", programs / "runtime"}, .for_size = true});
  const ScratchFolder scratch;
  std::vector<std::string> texts;
  Command command{program_folder() / "whittle", "opt", "-t", name, "--goal", "size", "--rules-only",
                  "--no-constant-time"};
  // Those that start with "lib" need newlib.
  const double compiling = seconds_of([&] {
    for (const std::filesystem::path& source : matching_files(programs, "[!l]*.c"))
      texts.push_back(compiler.assembly(programs / source));
  });
  for (const std::string& text : texts) command.push_back(scratch.write(fmt::format("{}.s", command.size()), text));

  double instructions = 0;
  double hits = 0;
  double reading = 0;
  double matching = 0;
  double whole = 0;
  while (state.KeepRunning()) {
    for (const std::string& text : texts) {
      std::unique_ptr<assembly::Module> module;
      reading += seconds_of([&] { module = assembly::read_module(target, "bench.s", text); });
      matching += seconds_of([&] { hits += static_cast<double>(count_matches(*module, matcher)); });
      for (const ir::Function& function : module->functions) instructions += function.length();
    }
    whole += seconds_of([&] {
      if (run_program(command).status != 0) state.SkipWithError("opt failed");
    });
  }
  const auto runs = static_cast<double>(state.iterations());
  state.counters["instructions"] = instructions / runs;
  state.counters["hits"] = hits / runs;
  state.counters["matched_per_s"] = instructions / matching;
  state.counters["read_and_matched_per_s"] = instructions / (reading + matching);
  state.counters["opt_per_s"] = instructions / whole;
  state.counters["opt_over_compiler"] = whole / runs / compiling;
}
BENCHMARK_CAPTURE(installed_rules, rv32imac, "rv32imac")->Iterations(5)->UseRealTime()->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(installed_rules, pic32, "pic32")->Iterations(5)->UseRealTime()->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace whittle::bench
