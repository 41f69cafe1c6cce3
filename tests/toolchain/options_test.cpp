// The lists of isa-specs/options, and what `opt`, `search` and `batch` make of them.

#include "toolchain/options.hpp"

#include "common/jobs.hpp"
#include "common/optimized.hpp"
#include "common/tools.hpp"
#include "isa/catalog.hpp"
#include "support/text.hpp"

namespace whittle::test {
namespace {

toolchain::Restrictions restrictions_for(const std::string& name, const std::string& flags) {
  return toolchain::restrictions_of(target(name), {.flags = split_words(flags)});
}

/// The -m and -f options that a target's GCC lists in its help, but for those that need a value.
Command options_in_help(const isa::Target& machine, const Command& kinds) {
  std::set<std::string> options;
  const std::regex line(R"(  (-[mf][a-zA-Z][\w+-]*[a-z0-9])(  .*| [A-Z].*)?)");
  for (const std::string& kind : kinds) {
    for (const std::string& text : split(must_run({machine.tools.compiler[0], "--help=" + kind}), "\n")) {
      if (std::smatch found; std::regex_match(text, found, line) && !has(text, "Does nothing") &&
                             !has(text, "No longer supported") && !has(text, "Removed in GCC"))
        options.insert(found[1]);
    }
  }
  return {options.begin(), options.end()};
}

/// Those of the options that are refused, with a space between them. Halving spares most of the look-ups.
std::string refused_among(const isa::Target& machine, std::span<const std::string> options) {
  if (toolchain::restrictions_of(machine, {.flags = {options.begin(), options.end()}}).refusal.empty()) return "";
  if (options.size() == 1) return options[0] + ' ';
  const size_t half = options.size() / 2;
  return refused_among(machine, options.first(half)) + refused_among(machine, options.subspan(half));
}

}  // namespace

TEST_CASE("of the options that the installed compilers list, just the intended ones are refused") {
  const auto [name, kinds, refused] = GENERATE(table<std::string, Command, std::string>({
      {"arm9",
       {"target"},
       "-mapcs -mapcs-frame -mapcs-reentrant -mapcs-stack-check -mbig-endian -mcallee-super-interworking "
       "-mcaller-super-interworking -mfdpic -mfix-cortex-a57-aes-1742098 -mfix-cortex-a72-aes-1655431 "
       "-mpoke-function-name -mtpcs-frame -mtpcs-leaf-frame"},
      {"pic32",
       {"target"},
       "-meb -mfix-24k -mfix-r10000 -mfix-r4000 -mfix-r4400 -mfix-r5900 -mfix-rm7000 -mfix-sb1 -mfix-vr4120 "
       "-mfix-vr4130 -mfix4300 -mframe-header-opt -mgp64 -mlong64"},
      {"rv32imac", {"target"}, "-mbig-endian"},
      {"esp8266", {"target"}, "-mconst16"},
      {"arm9",
       {"common", "optimizers", "c", "c++"},
       "-fcf-protection -fgnu-tm -finhibit-size-directive -fkeep-gc-roots-live -fleading-underscore -flive-patching "
       "-fnon-call-exceptions -fprofile -fsplit-stack -fstack-check -fstack-clash-protection -fstack-limit"},
  }));
  const Command options = options_in_help(target(name), kinds);
  CHECK(options.size() >= 6);
  CHECK(trim(refused_among(target(name), options)) == refused);
}

TEST_CASE("the options of ordinary firmware builds are accepted") {
  const auto [name, flags] = GENERATE(table<std::string, std::string>({
      // Zephyr
      {"cortex-m0",
       "-fno-strict-aliasing -Os -imacros autoconf.h -fno-printf-return-value -fno-common -g -gdwarf-4 "
       "-fdiagnostics-color=always -mcpu=cortex-m0plus -mthumb -mabi=aapcs -mfp16-format=ieee -mtp=soft -fno-pic "
       "-fno-pie -fno-asynchronous-unwind-tables -ftls-model=local-exec -fno-reorder-functions "
       "--param=min-pagesize=0 -fno-defer-pop -fmacro-prefix-map=/a=b -ffunction-sections --specs=picolibc.specs"},
      // pico-sdk and Arduino
      {"cortex-m0",
       "-mcpu=cortex-m0plus -march=armv6-m -mfloat-abi=soft -O3 -fno-exceptions -fno-unwind-tables -fno-rtti "
       "-fno-use-cxa-atexit -fno-threadsafe-statics -fpermissive -flto -fno-fat-lto-objects -fuse-linker-plugin "
       "--param max-inline-insns-single=500 -MMD -MF -mfile -fstack-usage -Wa,-a,-ad,-alms=a.lst"},
      // STM32CubeIDE, and secure firmware
      {"cortex-m4f", "-mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard -mthumb -fstack-usage --specs=nano.specs"},
      {"cortex-m33", "-mcpu=cortex-m33 -mcmse -mfix-cmse-cve-2021-35465 -mpure-code -mno-unaligned-access"},
      // The CH32V003
      {"rv32ec", "-march=rv32ec_zicsr -mabi=ilp32e -msmall-data-limit=8 -fdata-sections -flto"},
      // Linux
      {"arm9",
       "-mlittle-endian -fshort-wchar -funsigned-char -fno-PIE -fno-dwarf2-cfi-asm -mno-fdpic -fno-ipa-sra "
       "-mabi=aapcs-linux -mfpu=vfp -funwind-tables -marm -Wa,-mno-warn-deprecated -march=armv5te -mtune=arm9tdmi "
       "-msoft-float -fno-delete-null-pointer-checks -fno-allow-store-data-races -fstack-protector-strong "
       "-ftrivial-auto-var-init=zero -fno-stack-clash-protection -falign-functions=4 -fno-strict-overflow "
       "-fno-stack-check -fconserve-stack -fzero-call-used-regs=used-gpr -Wp,-MMD,a.d"},
      {"pic32",
       "-mno-check-zero-division -mabi=32 -G 0 -mno-abicalls -fno-pic -pipe -msoft-float -Wa,-msoft-float -EL "
       "-march=mips32r2 -mno-branch-likely -mno-fix-24k -membedded-data -mlong-calls -march=24kc"},
      {"rv32imac",
       "-march=rv32imac_zicsr_zifencei -mabi=ilp32 -mcmodel=medany -msmall-data-limit=8 -msave-restore -mno-relax "
       "-mstrict-align -mno-riscv-attribute -Wa,-mno-arch-attr -fno-jump-tables -fno-tree-switch-conversion "
       "-fstrict-volatile-bitfields -fno-builtin-printf -fsanitize=undefined,bounds -ffixed-x31 -Xlinker "
       "-melf32lriscv"},
      // The ESP8266 SDK
      {"esp8266",
       "-mlongcalls -mtext-section-literals -fno-inline-functions -falign-functions=4 -free -fipa-pta "
       "-mno-serialize-volatile -mno-target-align -mforce-l32 -fno-guess-branch-probability -fno-partial-inlining"},
      // Clang
      {"cortex-m0",
       "--target=arm-none-eabi -Oz -fno-integrated-as -fno-addrsig -fcolor-diagnostics -fshort-enums -mno-outline "
       "-mno-unaligned-access -fno-c++-static-destructors -fno-sanitize=all -flto=thin"},
  }));
  const std::string refusal = restrictions_for(name, flags).refusal;
  INFO(refusal);
  CHECK(refusal.empty());
}

TEST_CASE("an option that is unknown or harmful is refused by name, however it is given") {
  const ScratchFolder scratch;
  const std::string inner = scratch.write("inner", "-O2 -mfrobnicate");
  for (const auto& [flags, named] :
       std::map<std::string, std::string>{{"-mfrobnicate", "-mfrobnicate"},
                                          {"-fno-frobnicate", "-fno-frobnicate"},
                                          {"@" + scratch.write("outer", "@" + inner).string(), "-mfrobnicate"},
                                          {"-Wp,-DX,-fsplit-stack", "-fsplit-stack"},
                                          {"-Wa,-I,x,-mfix-24k", "-Wa,-mfix-24k"},
                                          {"-Xassembler --alternate", "-Wa,--alternate"},
                                          {"-mllvm -enable-ipra", "-enable-ipra"},
                                          {"-Xclang -target-feature", "-target-feature"},
                                          {"-fsanitize=address -fsanitize=undefined", "-fsanitize=address"},
                                          {"-fno-non-call-exceptions -fnon-call-exceptions", "-fnon-call-exceptions"},
                                          {"-fpatchable-function-entry=2", "-fpatchable-function-entry=2"},
                                          {"-fcall-used-s0", "-fcall-used-s0"},
                                          {"-pg", "-pg"},
                                          {"-EB", "-EB"},
                                          {"-mabi=n32", "-mabi=n32"},
                                          {"-march=r3000", "-march=r3000"},
                                          {"-march=mips32r6", "-march=mips32r6"}}) {
    INFO(flags);
    CHECK(has(restrictions_for("pic32", flags).refusal, named));
  }
  CHECK(has(restrictions_for("rv32gc-ilp32", "-mabi=ilp32d").refusal, "-mabi=ilp32d"));
  CHECK(restrictions_for("rv32gc", "-mabi=ilp32d").refusal.empty());
  CHECK(restrictions_for("m4k-be", "-meb").refusal.empty());
}

TEST_CASE("of two options that set the same, the last counts") {
  CHECK(restrictions_for("rv32imb", "-mno-div -mdiv").withheld.empty());
  CHECK(contains(restrictions_for("rv32imb", "-mdiv -mno-div").withheld, "remu"));
  CHECK(restrictions_for("pic32", "-fsplit-stack -fno-split-stack -march=r3000 -march=m4k").refusal.empty());
  CHECK(restrictions_for("cortex-m0", "-mcpu=cortex-m0.small-multiply -mcpu=cortex-m0").withheld.empty());
}

TEST_CASE("options withhold instructions and reserve registers") {
  for (const auto& [name, flags, mnemonic] :
       std::vector<std::array<std::string, 3>>{{"rv32gc", "-mno-fdiv", "fsqrt.d"},
                                               {"rv32im", "-march=rv32iac_zicsr", "mulhu"},
                                               {"rv32imb", "-march=rv32im_zba_zbs", "andn"},
                                               {"pic32", "-mno-imadd", "maddu"},
                                               {"pic32", "-march=4kc", "seb"},
                                               {"arm9", "-march=armv5t", "smulbbeq"},
                                               {"cortex-m0", "-mtune=cortex-m1.small-multiply", "muls"},
                                               {"esp8266", "-mforce-l32", "l8ui"}}) {
    INFO(flags);
    CHECK(contains(restrictions_for(name, flags).withheld, mnemonic));
  }
  for (const std::string& name : built_in_targets()) CHECK(restrictions_for(name, "").withheld.empty());
  const isa::Isa& arm = *target("arm9").isa;
  CHECK(restrictions_for("arm9", "-fpic -msingle-pic-base").reserved[arm.register_named("r9", {})]);
  CHECK(restrictions_for("arm9", "-mpic-register=r6").reserved[arm.register_named("r6", {})]);
}

TEST_CASE("a target of the user's knows its own flags, and those that it calls harmless") {
  const ScratchFolder scratch;
  const isa::Target mine = isa::Catalog({scratch.write("mine.toml", R"(format = 1
    [target]
    extends = "rv32im"
    [target.compiler]
    flags = ["-march=rv32im", "-mabi=ilp32", "-mturbo", "-mno-div"]
    refused = "-mcmodel=medany"
    harmless = ["-mlanes=*"])")})
                               .target("mine");
  const auto refusal = [&](const std::string& flag) {
    return toolchain::restrictions_of(mine, {.flags = {flag}}).refusal;
  };
  CHECK(refusal("-mturbo").empty());
  CHECK(refusal("-mlanes=4").empty());
  CHECK(has(refusal("-mcmodel=medany"), "target mine does not describe"));
  CHECK(has(refusal("-mnitro"), "-mnitro"));
  CHECK(contains(toolchain::restrictions_of(mine, {}).withheld, "div"));
}

TEST_CASE("new code holds no withheld instruction, whichever way it is made") {
  struct Case {
    std::string target;
    std::string source;
    std::string flag;
    std::string pattern;
    Command options;
  };
  const Case one = GENERATE(values<Case>({
      {"rv32imac", "int f(int x) { return x / 8; }", "-mno-div", "\\bdiv", {"--goal", "length"}},
      {"cortex-m0", "int f(int x) { return x * 42; }", "-mcpu=cortex-m0.small-multiply", "\\bmul", {}},
      {"pic32",
       "int f(char* p) { int n = 0; while (*p++ != 32) if (*p == 9) n += p[2]; return n; }",
       "-mno-branch-likely",
       "\\bb(eq|ne|le|gt|lt|ge)z?l\\b",
       {}},
  }));
  const auto has_it = [&](const Command& flags) {
    Command options = one.options;
    options.emplace_back("--");
    options.insert(options.end(), flags.begin(), flags.end());
    return std::regex_search(optimize(one.target, "f.c", one.source, options).assembly, std::regex(one.pattern));
  };
  INFO(one.flag);
  CHECK(has_it({}));
  CHECK_FALSE(has_it({one.flag}));
}

TEST_CASE("under a refused option, opt, search and batch leave the code alone and say why") {
  JobFolder folder("inputs = ['f.c']\ntargets = ['rv32im']\nflags = ['-O2', '-O2 -pg']\neffort = 50");
  const std::string source = folder.write("f.c", "unsigned f(unsigned x, unsigned y) { return (x & y) + (x | y); }");
  for (const Command& more : {Command{"opt", "--", "-fnon-call-exceptions"},
                              Command{"search", "--cc", "riscv64-unknown-elf-gcc -fnon-call-exceptions"}}) {
    Command words{more[0], source, "-t", "rv32im"};
    words.insert(words.end(), more.begin() + 1, more.end());
    const Outcome outcome = whittle(words);
    CHECK(outcome.status == 0);
    CHECK(has(outcome.errors, "warning: the code is left as it is: -fnon-call-exceptions"));
    CHECK(has(outcome.out, "f: left as it is: -fnon-call-exceptions"));
  }
  CHECK(folder.units_run() == 2);
  const nlohmann::json refused = entry_in(folder.report()["functions"], {{"flags", "-O2 -pg"}});
  CHECK(refused["status"] == "skipped");
  CHECK(refused["reason"].get<std::string>().starts_with("-pg "));
  CHECK(refused["original"]["bytes"] > 8);
}

}  // namespace whittle::test
