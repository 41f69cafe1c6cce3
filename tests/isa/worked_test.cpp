// What QEMU's user mode gets wrong, or does not run, is held to values that were worked out from the manuals' rules.

#include "common/test.hpp"
#include "isa/stepper.hpp"
#include "isa/syntax.hpp"
#include "term/random.hpp"

namespace whittle::test {
namespace {

using Registers = std::map<std::string, Bits>;

/// One instruction, with the bytes 11 22 33 84 55 66 77 88 at 0x100, and zeros after them.
struct Worked {
  Worked(const std::string& name, std::string_view line, const Registers& given)
      : isa(*target(name).isa), instruction(isa::parse_one(isa, line)), effect(effect_of(instruction)) {
    before.registers.resize(isa.registers.size());
    for (const auto& [reg, value] : given) before.registers[isa.register_named(reg, {})] = value;
    before.memory.resize(16);
  }

  /// Nothing if it is undefined.
  std::optional<Bits> operator[](const std::string& name) const {
    const auto with = [&](Bits junk) {
      return step(instruction, effect, before, junk).registers[isa.register_named(name, {})];
    };
    return with(0) == with(~Bits{0}) ? std::optional(with(0)) : std::nullopt;
  }
  Bits word(Bits at) const { return step(instruction, effect, before).load(at, 4, false); }
  bool stops() const { return Valuation(instruction, effect, before).stops(); }

  const isa::Isa& isa;
  isa::Instruction instruction;
  isa::Effect effect;
  State before{.base = 0x100, .memory = "\x11\x22\x33\x84\x55\x66\x77\x88"};
};

}  // namespace

TEST_CASE("ARMv4T and ARMv5TE rotate a misaligned word, and drop the low bits elsewhere") {
  const std::string name = GENERATE("arm7", "arm9", "arm7-thumb", "arm9-thumb");
  INFO(name);
  CHECK(Worked(name, "ldr r0, [r1]", {{"r1", 0x101}})["r0"] == 0x11843322);
  CHECK(Worked(name, "ldr r0, [r1, r2]", {{"r1", 0x101}, {"r2", 1}})["r0"] == 0x22118433);
  CHECK(Worked(name, "ldr r0, [r1, #4]", {{"r1", 0xff}})["r0"] == 0x33221184);
  CHECK(Worked(name, "str r0, [r1]", {{"r0", 0xaabbccdd}, {"r1", 0x103}}).word(0x100) == 0xaabbccdd);
  CHECK(Worked(name, "strh r0, [r1]", {{"r0", 0xaabbccdd}, {"r1", 0x103}}).word(0x100) == 0xccdd2211);
  const Worked several(name, "ldm r2!, {r0, r1}", {{"r2", 0x102}});
  CHECK(several["r0"] == 0x84332211);
  CHECK(several["r1"] == 0x88776655);
  CHECK(several["r2"] == 0x10a);
  CHECK(Worked(name, "stm r2!, {r0, r1}", {{"r1", 7}, {"r2", 0x101}}).word(0x104) == 7);
  const bool is_v4 = name.starts_with("arm7");
  CHECK(Worked(name, "ldrh r0, [r1]", {{"r1", 0x103}})["r0"] == (is_v4 ? 0x33000084 : 0x8433));
  CHECK(Worked(name, "ldrsh r0, [r1, r2]", {{"r1", 0x103}})["r0"] == (is_v4 ? 0xffffff84 : 0xffff8433));
  if (name.ends_with("thumb")) return;
  const Worked swap(name, "swp r0, r2, [r1]", {{"r1", 0x101}, {"r2", 5}});
  CHECK(swap["r0"] == 0x11843322);
  CHECK(swap.word(0x100) == 5);
  CHECK(Worked(name, "ldr r0, [r1, #2]!", {{"r1", 0x101}})["r1"] == 0x103);
}

TEST_CASE("misaligned accesses fault on ARMv6-M, and misaligned pairs and atomics anywhere") {
  for (const char* line : {"ldr r0, [r1]", "str r0, [r1]", "ldm r1!, {r0}", "stm r1!, {r0}"}) {
    CHECK(Worked("cortex-m0", line, {{"r1", 0x102}}).stops());
    CHECK(!Worked("cortex-m0", line, {{"r1", 0x104}}).stops());
  }
  CHECK(Worked("cortex-m0", "ldrh r0, [r1]", {{"r1", 0x101}}).stops());
  CHECK(Worked("arm9", "ldrd r2, r3, [r1]", {{"r1", 0x104}}).stops());
  CHECK(Worked("arm9", "strd r2, r3, [r1]", {{"r1", 0x104}}).stops());
  CHECK(Worked("rv32imac", "amoadd.w a0, a2, (a1)", {{"a1", 0x102}}).stops());
}

TEST_CASE("what the manuals leave unpredictable is undefined, though QEMU picks a value") {
  CHECK(!Worked("arm7", "muls r0, r1, r2", {})["C"]);
  CHECK(Worked("arm7", "muls r0, r1, r2", {{"V", 1}})["V"] == 1);
  CHECK(!Worked("arm7", "umulls r0, r1, r2, r3", {})["V"]);
  CHECK(!Worked("arm7-thumb", "muls r0, r1", {})["C"]);
  CHECK(Worked("arm9", "umulls r0, r1, r2, r3", {{"C", 1}})["C"] == 1);
  CHECK(!Worked("esp8266", "srl a2, a3", {{"sar", 33}})["a2"]);
  CHECK(!Worked("pic32", "mul $2, $4, $5", {})["lo"]);
  CHECK(!Worked("pic32", "divu $0, $4, $5", {{"a0", 7}})["hi"]);
  for (const char* line : {"mul r0, r0, r1", "umull r0, r0, r1, r2", "ldr r0, [r0, #4]!", "ldr r0, [r1], r1",
                           "ldm r0!, {r0}", "ldrd r0, r1, [r2, r1]", "add r0, r1, pc, lsl r2", "str pc, [r0]"}) {
    INFO(line);
    CHECK(isa::parse(*target("arm9").isa, line).instructions.empty());
  }
}

TEST_CASE("the ESP32 takes misaligned accesses") {
  CHECK(Worked("esp32", "l32i a2, a3, 0", {{"a3", 0x101}})["a2"] == 0x55843322);
  CHECK(Worked("esp32", "l16si a2, a3, 0", {{"a3", 0x103}})["a2"] == 0x5584);
  CHECK(Worked("esp32", "s32i a2, a3, 0", {{"a2", 0xaabbccdd}, {"a3", 0x103}}).word(0x104) == 0x88aabbcc);
  CHECK(!Worked("esp32", "l32i a2, a3, 0", {{"a3", 0x101}}).stops());
}

TEST_CASE("the ESP32's upper products are those of the host") {
  term::Random random(1);
  for (int i = 0; i < 200; ++i) {
    const Bits a = random.edgy(32);
    const Bits b = random.edgy(32);
    const auto product = static_cast<Bits>(term::as_signed(a, 32) * term::as_signed(b, 32));
    CHECK(Worked("esp32", "muluh a2, a3, a4", {{"a3", a}, {"a4", b}})["a2"] == a * b >> 32);
    CHECK(Worked("esp32", "mulsh a2, a3, a4", {{"a3", a}, {"a4", b}})["a2"] == product >> 32);
  }
}

TEST_CASE("privileged instructions are never moved, and what they read is unknown") {
  using enum isa::Event;
  const auto [name, line, event, unknown] = GENERATE(table<std::string, std::string, isa::Event, std::string>({
      {"pic32", "eret", Leave, ""},
      {"rv32im", "mret", Leave, ""},
      {"rv32im", "wfi", Barrier, ""},
      {"rv32im", "csrrs a0, mstatus, a1", Barrier, "a0"},
      {"rv32im", "csrrci a0, mie, 8", Barrier, "a0"},
      {"arm9", "movs pc, lr", Leave, ""},
      {"arm9", "subs pc, lr, #4", Leave, ""},
      {"arm9", "ldm sp!, {r0, pc}^", Leave, ""},
      {"arm9", "mrs r0, spsr", Barrier, "r0"},
      {"arm9", "msr spsr_fc, r0", Barrier, ""},
      {"arm9", "mrc p15, 0, r0, c1, c0, 0", Barrier, "r0"},
      {"arm9", "mcr p15, 0, r0, c7, c5, 0", Barrier, ""},
      {"cortex-m0", "mrs r0, primask", Barrier, "r0"},
      {"cortex-m0", "msr primask, r0", Barrier, ""},
      {"cortex-m0", "msr msp, r0", Barrier, "sp"},
      {"cortex-m0", "msr control, r0", Barrier, "sp"},
      {"esp8266", "rfe", Leave, ""},
      {"esp8266", "rfde", Leave, ""},
      {"esp8266", "rfi 2", Leave, ""},
      {"esp8266", "rsil a2, 15", Barrier, "a2"},
      {"esp8266", "waiti 0", Barrier, ""},
      {"esp8266", "rsr.ccount a2", Barrier, "a2"},
      {"esp8266", "wsr.ps a2", Barrier, ""},
      {"esp8266", "xsr.excsave1 a2", Barrier, "a2"},
      {"esp8266", "break 1, 15", System, ""},
      {"esp8266", "break.n 1", System, ""},
  }));
  INFO(line);
  const Worked worked(name, line, {});
  CHECK(worked.effect.event == event);
  CHECK(worked.isa.names(worked.effect.written) == unknown);
  if (!unknown.empty()) CHECK(!worked[unknown]);
}

}  // namespace whittle::test
