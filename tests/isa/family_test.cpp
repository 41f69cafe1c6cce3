// Targets that are put together from their names.

#include "common/tools.hpp"
#include "isa/catalog.hpp"
#include "isa/syntax.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace whittle::test {

TEST_CASE("a name gives a target just the instructions of its features") {
  const auto [name, present, absent] = GENERATE(table<std::string, std::string, std::string>({
      {"rv32i", "add a0, a1, t6", "mul a0, a1, a2"},
      {"rv32i_zmmul", "mulhu a0, a1, a2", "div a0, a1, a2"},
      {"rv32e", "add a0, a1, a5", "add a0, a1, a6"},
      {"rv32ec_zba", "sh1add a0, a1, a2", "andn a0, a1, a2"},
      {"rv32i2p1_m2p0_zicsr2p0_zbs1p0", "bset a0, a1, a2", "c.add a0, a1"},
      {"rv32im_zbkb", "andn a0, a1, a2", "clz a0, a1"},
      {"rv32gcb", "fadd.d fa0, fa0, fa1", "czero.eqz a0, a1, a2"},
      {"rv32imac_zcb", "c.mul a0, a1", "c.sext.b a0"},
      {"rv32imafc-ilp32", "fadd.s fa0, fa0, fa1", "fadd.d fa0, fa0, fa1"},
      {"armv7-m", "udiv r0, r1, r2", "uadd8 r0, r1, r2"},
      {"armv7e-m+fp-softfp", "vadd.f32 s0, s0, s1", "vadd.f64 d0, d0, d1"},
      {"armv8-m.main+fp", "vmaxnm.f32 s0, s0, s1", "smlad r0, r1, r2, r3"},
  }));
  INFO(name);
  CHECK(isa::parse(*target(name).isa, present).instructions.size() == 1);
  CHECK(isa::parse(*target(name).isa, absent).instructions.empty());
}

TEST_CASE("a name gives a target its ABI") {
  CHECK(target("rv32ec").abi.arguments.size() == 6);
  CHECK(target("rv32ec").abi.stack_alignment == 4);
  CHECK(target("rv32imc-ilp32e").abi.arguments.size() == 6);
  CHECK(target("rv32imfd").abi.float_bits == 64);
  CHECK(target("rv32imfd-ilp32f").abi.float_bits == 32);
  CHECK(target("armv7e-m+fp").abi.float_arguments.size() == 16);
  CHECK(target("armv7e-m+fp-softfp").abi.float_arguments.empty());
}

TEST_CASE("a family's file is among those that a stored result for its member depends on") {
  const isa::Catalog catalog;
  for (const char* const name : {"rv32ec", "rv32i_zbb"}) {
    const ReadLog log;
    catalog.target(name);
    CHECK(contains(log.files, program_folder() / "isa-specs" / "families" / "rv32.toml"));
  }
}

TEST_CASE("a name that describes no machine is refused with the cause") {
  const auto [name, cause] = GENERATE(table<std::string, std::string>({
      {"rv32imq", "'q'"},
      {"rv32im-ilp32d", "ilp32d"},
      {"rv32ie", "rules out e"},
      {"armv7-m-hard", "hard"},
  }));
  const Outcome outcome = whittle({"isa", "show", name});
  INFO(name << ": " << outcome.errors);
  CHECK(outcome.status == 2);
  CHECK(has(outcome.errors.substr(outcome.errors.find(name) + name.size()), cause));
}

TEST_CASE("an ISA string among the compiler's options names the target") {
  const ScratchFolder scratch;
  const std::string source = scratch.write("a.c", "int f(int x, int y) { return x & ~y; }");
  const Outcome outcome = whittle({"opt", source, "--effort", "5", "--", "-march=rv32im", "-march=rv32ic_zbb"});
  CHECK(has(outcome.out, " for rv32ic_zbb "));
}

TEST_CASE("an object names its target by its attributes") {
  const auto [command, name] = GENERATE(table<Command, std::string>({
      {{"riscv64-unknown-elf-gcc", "-march=rv32imac", "-mabi=ilp32"}, "rv32imac"},
      {{"riscv64-unknown-elf-gcc", "-march=rv32ec", "-mabi=ilp32e"}, "rv32ec"},
      {{"riscv64-unknown-elf-gcc", "-march=rv32ic_zba_zbs", "-mabi=ilp32"}, "rv32ic_zba_zbs"},
      {{"riscv64-unknown-elf-gcc", "-march=rv32gc", "-mabi=ilp32"}, "rv32gc-ilp32"},
      {{"clang-22", "--target=riscv32", "-march=rv32imc_zicond_zcmp", "-mabi=ilp32"}, "rv32imc_zicond_zcmp"},
      {{"arm-none-eabi-gcc", "-mcpu=cortex-m3"}, "cortex-m3"},
      {{"arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mfloat-abi=softfp"}, "armv7e-m+fp-softfp"},
      {{"arm-none-eabi-gcc", "-mcpu=cortex-m7", "-mfloat-abi=hard"}, "cortex-m7"},
      {{"arm-none-eabi-gcc", "-mcpu=cortex-m23"}, "cortex-m23"},
      {{"arm-none-eabi-gcc", "-mcpu=cortex-m33", "-mfloat-abi=hard"}, "cortex-m33"},
      {{"arm-none-eabi-gcc", "-mcpu=cortex-m33+nodsp"}, "armv8-m.main"},
  }));
  const ScratchFolder scratch;
  must_run(joined({command, {"-c", scratch.write("a.c", "int f(int x) { return x + 1; }"), "-o", scratch / "a.o"}}));
  const std::string listing = whittle({"disasm", scratch / "a.o"}).out;
  INFO(listing);
  CHECK(has(listing, ": target " + name + '\n'));
}

}  // namespace whittle::test
