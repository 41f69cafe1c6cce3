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
  const Worked push("arm7", "push {r4, pc}", {{"r4", 7}, {"sp", 0x108}});
  CHECK(push["sp"] == 0x100);
  CHECK(push.word(0x100) == 7);
  CHECK(!push.effect.undefined.empty());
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

TEST_CASE("a Cortex-M reads its flags, and may fault on a division by zero or a misaligned pair") {
  CHECK(Worked("cortex-m4", "mrs r0, apsr", {{"N", 1}, {"C", 1}, {"Q", 1}, {"GE", 0b0110}})["r0"] == 0xa8060000);
  CHECK(Worked("cortex-m3", "mrs r0, apsr", {{"Z", 1}, {"V", 1}})["r0"] == 0x50000000);
  CHECK(!Worked("cortex-m4", "mrs r0, xpsr", {})["r0"]);
  CHECK(Worked("cortex-m3", "udiv r0, r1, r2", {{"r0", 5}, {"r1", 7}})["r0"] == 0);
  CHECK(Worked("cortex-m3", "udiv r0, r1, r2", {{"div_0_trp", 1}}).stops());
  CHECK(!Worked("cortex-m3", "sdiv r0, r1, r2", {{"div_0_trp", 1}, {"r2", 1}}).stops());
  CHECK(Worked("cortex-m3", "ldr r0, [r1]", {{"r1", 0x101}})["r0"] == 0x55843322);
  for (const char* line :
       {"ldrd r2, r3, [r1]", "strd r2, r3, [r1]", "ldm r1, {r2, r3}", "vldr s0, [r1]", "ldrex r0, [r1]"}) {
    CHECK(Worked("cortex-m4f", line, {{"r1", 0x102}}).stops());
    CHECK(!Worked("cortex-m4f", line, {{"r1", 0x104}}).stops());
  }
}

TEST_CASE("RV64 does what its manuals say, where QEMU does not") {
  const std::string name = "rv64imc_zicond_zcb_zcmp_zba_zbb";
  constexpr Bits kHigh = Bits{1} << 40;
  CHECK(Worked(name, "ctzw a0, a1", {{"a1", kHigh}})["a0"] == 32);
  CHECK(Worked(name, "czero.eqz a0, a1, a2", {{"a1", 5}, {"a2", kHigh}})["a0"] == 5);
  CHECK(Worked(name, "c.zext.w a0", {{"a0", kHigh + 0x80000000}})["a0"] == 0x80000000);
  const Worked push(name, "cm.push {ra, s0}, -32", {{"sp", 0x110}, {"ra", kHigh + 1}, {"s0", 2}});
  CHECK(push["sp"] == 0xf0);
  CHECK(std::array{push.word(0x100), push.word(0x104), push.word(0x108), push.word(0x10c)} ==
        std::array<Bits, 4>{1, 0x100, 2, 0});
  const Worked pop(name, "cm.pop {ra}, 16", {{"sp", 0xf8}});
  CHECK(pop["ra"] == 0x8877665584332211);
  CHECK(pop["sp"] == 0x108);
}

TEST_CASE("Zicond, Zcb and Zcmp do what their manuals say") {
  const std::string name = "rv32imc_zicond_zcb_zcmp_zbb";
  CHECK(Worked(name, "czero.eqz a0, a1, a2", {{"a0", 9}, {"a1", 5}})["a0"] == 0);
  CHECK(Worked(name, "czero.eqz a0, a1, a2", {{"a1", 5}, {"a2", 0x100}})["a0"] == 5);
  CHECK(Worked(name, "czero.nez a0, a1, a2", {{"a1", 5}})["a0"] == 5);
  CHECK(Worked(name, "czero.nez a0, a1, a2", {{"a0", 9}, {"a1", 5}, {"a2", 0x100}})["a0"] == 0);

  const Registers at{{"a0", 0xaabb80ff}, {"a1", 0x100}};
  const std::map<std::string, Bits> results{
      {"c.lbu a0, 3(a1)", 0x84},   {"c.lhu a0, 2(a1)", 0x8433}, {"c.lh a0, 2(a1)", 0xffff8433},
      {"c.zext.b a0", 0xff},       {"c.sext.b a0", 0xffffffff}, {"c.zext.h a0", 0x80ff},
      {"c.sext.h a0", 0xffff80ff}, {"c.not a0", 0x55447f00},    {"c.mul a0, a1", 0xbb80ff00}};
  for (const auto& [line, result] : results) {
    INFO(line);
    CHECK(Worked(name, line, at)["a0"] == result);
    CHECK(Worked(name, line, at).instruction.bytes() == 2);
  }
  CHECK(Worked(name, "c.sb a0, 1(a1)", at).word(0x100) == 0x8433ff11);
  CHECK(Worked(name, "c.sh a0, 2(a1)", at).word(0x100) == 0x80ff2211);

  const Worked push(name, "cm.push {ra, s0-s1}, -32", {{"sp", 0x110}, {"ra", 1}, {"s0", 2}, {"s1", 3}});
  CHECK(push["sp"] == 0xf0);
  CHECK(std::array{push.word(0x100), push.word(0x104), push.word(0x108), push.word(0x10c)} ==
        std::array<Bits, 4>{0x84332211, 1, 2, 3});
  const Worked pop(name, "cm.popretz {ra, s0}, 16", {{"sp", 0xf8}, {"a0", 7}});
  CHECK(pop["ra"] == 0x84332211);
  CHECK(pop["s0"] == 0x88776655);
  CHECK(pop["sp"] == 0x108);
  CHECK(pop["a0"] == 0);
  CHECK(step(pop.instruction, pop.effect, pop.before).address == 0x84332210);
  CHECK(Worked(name, "cm.popret {ra, s0}, 16", {{"sp", 0xf8}, {"a0", 7}})["a0"] == 7);
  CHECK(!Worked(name, "cm.pop {ra}, 16", {{"sp", 0xf8}}).effect.target);
  const Worked save(name, "cm.mvsa01 s2, s0", {{"a0", 4}, {"a1", 5}});
  CHECK(save["s2"] == 4);
  CHECK(save["s0"] == 5);
  const Worked fetch(name, "cm.mva01s s7, s1", {{"s7", 4}, {"s1", 5}});
  CHECK(fetch["a0"] == 4);
  CHECK(fetch["a1"] == 5);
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
      {"cortex-m4", "mrs r0, basepri", Barrier, "r0"},
      {"cortex-m4", "msr basepri_max, r0", Barrier, ""},
      {"cortex-m4", "msr msp, r0", Barrier, "sp"},
      {"cortex-m4", "cpsid f", Barrier, ""},
      {"cortex-m33", "tt r0, r1", Barrier, "r0"},
      {"cortex-m23", "mrs r0, msplim", Barrier, "r0"},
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
