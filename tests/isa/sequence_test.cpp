// Register windows and hardware loops span several instructions, so whole programs of them are run in QEMU.

#include "common/tools.hpp"
#include "sim/machine.hpp"
#include "term/random.hpp"

namespace whittle::test {
namespace {

using term::Bits;

constexpr Bits kText = 0x10000;
constexpr Bits kData = 0x400000;
constexpr int kDepth = 12;

/// Writes programs that keep what their registers hold, at many points, in a row of words.
class Writer {
 public:
  explicit Writer(uint64_t seed) : random_(seed) {}

  /// Each function calls the next, in a random way, deeply enough that windows are spilled.
  std::string calls() {
    std::string text;
    for (int depth = 0; depth < kDepth; ++depth) {
      text += fmt::format(".balign 4\nf{}: entry a1, {}\n", depth, 64 + (16 * random_.below(8)));
      // The arguments of the widest call, the link and the stack pointer have come through the window.
      text += keep(depth == 0 ? 0 : 4);
      for (int reg = 2; reg < 16; ++reg) text += fmt::format("movi a{}, {}\n", reg, random_.below(2000));
      const size_t increment = 4 * (1 + random_.below(3));
      if (depth + 1 < kDepth) {
        text += random_.one_in(2)
                    ? fmt::format("call{} f{}\n", increment, depth + 1)
                    : fmt::format(".literal .Lf{1}, f{1}\nl32r a{0}, .Lf{1}\ncallx{0} a{0}\n", increment, depth + 1);
        // What lay below the callee's window is as it was, and its results follow its link and stack pointer.
        text += keep(static_cast<int>(increment) + 4, static_cast<int>(increment));
      }
      text += fmt::format("mov a4, a1\nmovsp a1, a4\nmovi a2, {}\n{}\n", depth, random_.one_in(2) ? "retw" : "retw.n");
    }
    return text;
  }

  std::string loops() {
    std::string text = ".balign 4\nf0: entry a1, 64\n";
    for (const char* kind : {"loop", "loopnez", "loopgtz"}) {
      for (const int count : {-3, 0, 1, 2, 9}) {
        // These would run for billions of turns.
        if ((count < 0 && kind[4] != 'g') || (count == 0 && kind[4] == 0)) continue;
        // A branch to the end leaves the loop.
        text += fmt::format(
            "movi a2, {}\nmovi a3, 0\nmovi a4, {}\n{} a2, 1f\naddi a3, a3, 1\nbeq a3, a4, 1f\naddx2 a2, a2, a3\n1:\n{}",
            count, random_.below(12), kind, keep(4));
      }
    }
    return text + "retw\n";
  }

  Bits words = 0;

 private:
  /// Stores the registers below `end`, but for the stack pointers, where the two machines differ.
  std::string keep(int end, int callee = 0) {
    std::string text = fmt::format("s32i a3, a1, 0\nmovi a3, {}\n", kData + (4 * words));
    int offset = 0;
    for (int reg = 0; reg < end; ++reg) {
      if (reg != 1 && reg != 3 && reg != callee + 1 && (reg != 0 || callee != 0))
        text += fmt::format("s32i a{}, a3, {}\n", reg, 4 * offset++);
    }
    words += offset + 1;
    return end == 0 ? "" : text + fmt::format("l32i a2, a1, 0\ns32i a2, a3, {}\n", 4 * offset);
  }

  term::Random random_;
};

}  // namespace

TEST_CASE("register windows and hardware loops behave as they do in QEMU") {
  const isa::Target& machine = target("esp32");
  Writer writer(GENERATE(range(0, 2 * scale())));
  const std::string functions = GENERATE(true, false) ? writer.calls() : writer.loops();
  const Bits bytes = 4 * writer.words;
  const std::string text = fmt::format(
      ".text\n.globl start\n.balign 4\nstart: call8 f0\nmovi a2, 13\nmovi a6, 1\nmovi a3, {}\nmovi a4, {}\nsyscall\n"
      "movi a2, 118\nmovi a6, 0\nsyscall\n{}.data\n.space {}\n",
      kData, bytes, functions, bytes);
  const ScratchFolder scratch;
  assemble(machine, text, kText, scratch / "program", {"-Wl,-e,start", fmt::format("-Wl,-Tdata={:#x}", kData)});
  const Finished theirs = emulate(machine, scratch / "program");
  INFO(text);
  REQUIRE(theirs.status == 0);
  REQUIRE(theirs.output.size() == bytes);

  const Bits start = address_of(machine, scratch / "program", "start");
  const linker::Image image{.segments = {{kText, must_run({"cat", scratch / "program.bin"})}}, .entry = start};
  const sim::Model model(machine);
  sim::Machine simulator(model, image);
  simulator.set(machine.abi.stack_pointer, simulator.stack_start());
  REQUIRE(simulator.run(start, start + 3, {.instructions = 10'000}).stop == sim::Stop::Returned);
  std::string ours;
  for (Bits i = 0; i < bytes; ++i) ours += static_cast<char>(simulator.memory().load(kData + i, 1));
  CHECK(ours == theirs.output);
}

}  // namespace whittle::test
