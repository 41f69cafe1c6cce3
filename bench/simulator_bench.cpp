// The simulator, cycle counting included, on a compiled loop of loads, stores, arithmetic and branches.

#include <benchmark/benchmark.h>

#include "isa/catalog.hpp"
#include "sim/machine.hpp"
#include "toolchain/input.hpp"

namespace whittle::bench {
namespace {

void simulate(benchmark::State& state, const std::string& target_name) {
  const isa::Target target = isa::Catalog().target(target_name);
  const toolchain::Input input = toolchain::read_input(std::string(WHITTLE_KERNELS) + "/checksum.c", target, {});
  const linker::Image image = linker::link(std::array{static_cast<const assembly::Module*>(input.module.get())});
  const sim::Model model(target);
  sim::Machine machine(model, image);
  uint64_t instructions = 0;
  while (state.KeepRunning())
    instructions += machine.call(image.symbols.at("checksum"), std::array<term::Bits, 1>{200}, {}).instructions;
  state.counters["instructions"] = benchmark::Counter(static_cast<double>(instructions), benchmark::Counter::kIsRate);
}
BENCHMARK_CAPTURE(simulate, pic32, "pic32")->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(simulate, rv32im, "rv32im")->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(simulate, arm9, "arm9")->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(simulate, cortex_m0, "cortex-m0")->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(simulate, esp32, "esp32")->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace whittle::bench
