// Reading, analysing and rewriting assembly, against a tenth as much of it in the same run.

#include <absl/strings/str_replace.h>
#include <benchmark/benchmark.h>
#include <malloc.h>

#include <cmath>
#include <ctime>

#include "analysis/contract.hpp"
#include "asm/write/rewrite.hpp"
#include "ipa/contracts.hpp"
#include "isa/catalog.hpp"

namespace whittle::bench {
namespace {

constexpr int kTimesLarger = 10;

/// A loop, a jump table and a call, in which "@" stands for a number and "^" for the next.
constexpr const char* kPassage = R"(
  lui a5, %hi(.LT@); addi a5, a5, %lo(.LT@); andi a4, a0, 4; add a5, a5, a4; lw a5, 0(a5); jr a5
  .section .rodata; .LT@: .word .LA@, .LB@; .text
.LA@:
  .loc 1 @ 1
  lw a3, 0(a1); add a0, a0, a3; addi a1, a1, 4; bne a1, a2, .LA@
.LB@:
  call f^; xori a0, a0, 5
)";
constexpr const char* kPrologue = R"(
.globl f@; f@: .cfi_startproc; addi sp, sp, -16; .cfi_def_cfa_offset 16; sw ra, 12(sp); .cfi_offset 1, -4
)";
constexpr const char* kEpilogue = "lw ra, 12(sp); addi sp, sp, 16; ret; .cfi_endproc";

/// A chain of functions that each call the next, or one long function.
std::string assembly_of(int passages, bool is_one_function) {
  std::string text;
  for (int i = 0; i < passages; ++i) {
    const std::string part = std::string(i == 0 || !is_one_function ? kPrologue : "") + kPassage +
                             (i + 1 == passages || !is_one_function ? kEpilogue : "");
    text += absl::StrReplaceAll(part, {{"@", std::to_string(i)}, {"^", std::to_string(i + 1)}});
  }
  return text;
}

struct Spent {
  double seconds = HUGE_VAL;
  double bytes = 0;
};

double bytes_in_use() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

/// Reads a text, settles its contracts, and writes it with the first two instructions of each function printed anew.
void process(const isa::Target& target, const std::string& text, Spent& best) {
  // Both sizes must pay for the pages that they use.
  malloc_trim(0);
  const double bytes = bytes_in_use();
  const std::clock_t start = std::clock();
  const auto module = assembly::read_module(target, "bench.s", text);
  const auto contracts = ipa::contracts_of(*module, {});
  std::vector<ir::Function> changed = module->functions;
  for (ir::Function& function : changed) {
    std::swap(function.insns[0].statement, function.insns[1].statement);
    assembly::check_writable(*module, function);
  }
  std::string written = assembly::rewrite(*module, changed);
  benchmark::DoNotOptimize(written);
  best = {.seconds = std::min(best.seconds, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC),
          .bytes = bytes_in_use() - bytes};
}

void reading(benchmark::State& state, bool is_one_function) {
  constexpr int kPassages = 500;
  const isa::Target target = isa::Catalog().target("rv32imac");
  const std::string small_text = assembly_of(kPassages, is_one_function);
  const std::string large_text = assembly_of(kTimesLarger * kPassages, is_one_function);
  Spent small;
  Spent large;
  while (state.KeepRunning()) {
    process(target, small_text, small);
    process(target, large_text, large);
  }
  state.counters["time_for_10x"] = large.seconds / small.seconds;
  state.counters["memory_for_10x"] = large.bytes / small.bytes;
  state.counters["megabytes"] = large.bytes / 1e6;
}

BENCHMARK_CAPTURE(reading, many_functions, false)->Iterations(3)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(reading, one_function, true)->Iterations(3)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace whittle::bench
