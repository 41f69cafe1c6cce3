// The built-in cores are held to rows of the tables that they cite.

#include "common/test.hpp"
#include "isa/catalog.hpp"
#include "isa/syntax.hpp"
#include "term/walk.hpp"

namespace whittle::test {
namespace {

using term::Bits;

/// "ISSUE/LATENCY" for a line, when every register holds `value`. A branch is taken, and a predicate holds, unless that
/// is zero.
std::string cycles(const std::string& name, const std::string& core, std::string_view line, Bits value = 1) {
  const isa::Target& machine = target(name);
  const isa::Core timed = core.empty() ? machine.core : isa::Catalog().core(core);
  const isa::Instruction instruction = isa::parse_one(*machine.isa, line);
  const isa::FormTiming timing = timing_of(timed, *instruction.form);
  const auto figure = [&](const term::Term& generic) {
    return term::evaluate(instantiate(instruction, generic), [&](const term::Term& input) {
      if (input == isa::predicted()) return Bits{0};
      return input.width() == 1 ? static_cast<Bits>(value != 0) : value;
    });
  };
  return fmt::format("{}/{}", figure(timing.issue), figure(timing.latency));
}

}  // namespace

TEST_CASE("the ARM7TDMI has GBATEK's cycles") {
  const auto arm = [](std::string_view line, Bits value = 1) { return cycles("arm7", "", line, value); };
  CHECK(arm("add r0, r1, r2, lsl #3") == "1/1");
  CHECK(arm("add r0, r1, r2, lsl r3") == "2/2");
  CHECK(arm("mov pc, lr") == "3/3");
  CHECK(arm("ldrne r0, [r1]") == "3/3");
  CHECK(arm("ldrne r0, [r1]", 0) == "1/1");
  CHECK(arm("ldr pc, [sp], #4") == "5/5");
  CHECK(arm("strh r0, [r1]") == "2/2");
  CHECK(arm("pop {r4, r5, r6}") == "5/5");
  CHECK(arm("pop {r4, r5, pc}") == "7/7");
  CHECK(arm("push {r4, r5, lr}") == "4/4");
  CHECK(arm("mul r0, r1, r2", 0xffffff00) == "2/2");
  CHECK(arm("mul r0, r1, r2", 0x100) == "3/3");
  CHECK(arm("mla r0, r1, r2, r3", 0xff000000) == "5/5");
  CHECK(arm("smull r0, r1, r2, r3", 0xffffffff) == "3/3");
  CHECK(arm("umull r0, r1, r2, r3", 0xffffffff) == "6/6");
  CHECK(arm("umlal r0, r1, r2, r3", 0xffff) == "5/5");
  CHECK(cycles("arm7-thumb", "", "bl f") == "4/4");
  CHECK(cycles("arm7-thumb", "", "lsls r0, r1") == "2/2");
  CHECK(cycles("arm7-thumb", "", "push {r4, lr}") == "3/3");
}

TEST_CASE("the ARM946E-S has the cycles of its relatives' manuals") {
  const auto arm = [](std::string_view line) { return cycles("arm9", "", line); };
  CHECK(arm("ldr r0, [r1]") == "1/2");
  CHECK(arm("ldrsh r0, [r1]") == "1/3");
  CHECK(arm("ldrd r0, r1, [r2]") == "2/3");
  CHECK(arm("strd r0, r1, [r2], #8") == "2/2");
  CHECK(arm("ldm r0, {r1}") == "2/2");
  CHECK(arm("pop {r4, r5, r6}") == "3/4");
  CHECK(arm("mul r0, r1, r2") == "2/3");
  CHECK(arm("mlas r0, r1, r2, r3") == "4/4");
  CHECK(arm("smlal r0, r1, r2, r3") == "3/4");
  CHECK(arm("smlabt r0, r1, r2, r3") == "1/2");
  CHECK(arm("smlalbb r0, r1, r2, r3") == "2/3");
  CHECK(cycles("arm9-thumb", "", "muls r0, r1") == "4/4");
}

TEST_CASE("the small cores have the cycles of their manuals") {
  CHECK(cycles("cortex-m0", "", "ldr r0, [r1]") == "2/2");
  CHECK(cycles("cortex-m0", "", "pop {r4, pc}") == "6/6");
  CHECK(cycles("cortex-m0", "cortex-m0plus", "pop {r4, pc}") == "5/5");
  CHECK(cycles("cortex-m0", "", "bne f") == "3/3");
  CHECK(cycles("cortex-m0", "cortex-m0plus", "bne f") == "2/2");
  CHECK(cycles("cortex-m0", "", "bne f", 0) == "1/1");
  CHECK(cycles("esp8266", "", "l32i a2, a3, 0") == "1/2");
  CHECK(cycles("esp32", "", "l32i a2, a3, 0") == "1/3");
  CHECK(cycles("esp8266", "", "bnez a2, f") == "3/3");
  CHECK(cycles("esp32", "", "bnez a2, f") == "4/4");
  CHECK(cycles("rv32gc", "", "mulh a0, a1, a2") == "5/5");
  CHECK(cycles("rv32gc", "", "divu a0, a1, a2", 0) == "35/35");
  CHECK(cycles("rv32gc", "", "divu a0, a1, a2", 0x80000000) == "3/3");
  CHECK(cycles("rv32gc", "", "fdiv.s fa0, fa1, fa2") == "1/19");
  CHECK(cycles("rv32im", "ibex", "mulh a0, a1, a2") == "4/4");
  CHECK(cycles("rv32im", "ibex-maxperf", "lw a0, 0(a1)") == "1/2");
}

TEST_CASE("every built-in timing names its source, or is unconfirmed") {
  const isa::Catalog catalog;
  for (const std::string& name : catalog.cores()) {
    const isa::Core core = catalog.core(name);
    for (const auto& [kind, timing] : core.timings) {
      INFO(name << ": " << kind);
      CHECK((timing.confidence == isa::Confidence::Unconfirmed || !timing.source.empty()));
    }
  }
}

}  // namespace whittle::test
