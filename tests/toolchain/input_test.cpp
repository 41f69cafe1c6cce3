#include "toolchain/input.hpp"

#include "common/test.hpp"

namespace whittle::test {

TEST_CASE("a C signature says which results are live and which arguments are narrow") {
  const isa::Target& machine = target(GENERATE(from_range(built_in_targets())));
  const bool has_clang = !machine.tools.clang_flags.empty() || machine.fallback_tools;
  const Command compiler = GENERATE(Command{}, Command{"clang-22"});
  if (!compiler.empty() && !has_clang) {
    CHECK_THROWS_WITH(
        toolchain::Compiler(machine, {.compiler = compiler}).command(),
        "target " + machine.name + " has no flags for Clang; give them with --cc, starting with --target");
    return;
  }
  const ScratchFolder scratch;
  const std::string file = scratch.write("kinds.c", R"(
    typedef struct { int a, b; } pair;
    typedef const unsigned short id;
    void none(int *p) { *p = 0; }
    char *one(char *p) { return p + 1; }
    #if __SIZEOF_POINTER__ == 8
    typedef __int128 two_words;
    #else
    typedef long long two_words;
    #endif
    two_words two(int x) { return x; }
    int half(int a, unsigned b) { return a + b; }
    pair both(signed char c) { return (pair){c, c}; }
    int narrow(signed char a, id b, _Bool c) { return a + b + c; }
    int after_pair(two_words a, unsigned char b) { return a + b; }
  )");
  const toolchain::Input input = toolchain::read_input(file, machine, {.compiler = compiler});
  INFO(input.baseline);
  const auto& signatures = input.knowledge.signatures;
  const std::vector<isa::Reg>& results = machine.abi.results;
  CHECK(signatures.at("none").results == isa::RegSet());
  CHECK(signatures.at("one").results == isa::set_of({results[0]}));
  CHECK(signatures.at("two").results == isa::set_of({results[0], results[1]}));
  CHECK_FALSE(signatures.at("both").results);
  const auto narrow = [&](const std::string& name) {
    std::string text;
    for (const auto& [reg, bits, is_signed] : signatures.at(name).narrow)
      text += fmt::format("a{}:{}{} ", std::ranges::find(machine.abi.arguments, reg) - machine.abi.arguments.begin(),
                          is_signed ? 's' : 'u', bits);
    return text;
  };
  CHECK(narrow("narrow") == "a0:s8 a1:u16 a2:u1 ");
  CHECK(narrow("after_pair") == "a2:u8 ");
  CHECK(narrow("half") == (machine.isa->word == 64 ? "a0:s32 a1:s32 " : ""));
  CHECK(narrow("both").empty());
  for (const ir::Function& function : input.module->functions)
    CHECK((function.unreadable + function.obstacle + function.protection).empty());
}

TEST_CASE("the assembler's options say where included files lie and which symbols are defined") {
  const ScratchFolder scratch;
  const ScratchFolder elsewhere;
  elsewhere.write("body.inc", ".rept COUNT\n addi a0, a0, 1\n.endr\n");
  const std::string file = scratch.write("a.s", "f:\n.include \"body.inc\"\nret\n");
  const std::string folder = elsewhere / "";
  for (const toolchain::Build& build : {toolchain::Build{.flags = {"-I", folder, "-Wa,--defsym,COUNT=3"}},
                                        toolchain::Build{.flags = {"-Wa,-I" + folder + ",--defsym=COUNT=3"}},
                                        toolchain::Build{.assembler = {"as", "-I", folder, "--defsym", "COUNT=3"}}})
    CHECK(toolchain::read_input(file, target("rv32im"), build).module->functions.at(0).insns.size() == 4);
}

TEST_CASE("floats take the registers that the ABI gives them") {
  const ScratchFolder scratch;
  const std::string file = scratch.write("floats.c", R"(
    float single(float x, char c) { return c ? x : 0; }
    double twice(double x, char c) { return c ? x : 0; }
    float variadic(float x, char c, ...) { return c ? x : 0; }
  )");
  const auto read = [&](const std::string& name, const Command& flags = {}) {
    const isa::Isa& isa = *target(name).isa;
    std::string text;
    const toolchain::Input input = toolchain::read_input(file, target(name), {.flags = flags});
    for (const auto& [function, signature] : input.knowledge.signatures) {
      text += fmt::format("{} -> {}", function, isa.names(signature.results.value_or(isa::RegSet())));
      for (const auto& narrow : signature.narrow) text += " char in " + isa.registers[narrow.reg].name;
      text += "; ";
    }
    std::erase(text, ',');
    return text;
  };
  CHECK(read("rv32gc") == "single -> fa0 char in a0; twice -> fa0 char in a0; variadic -> a0 fa0; ");
  CHECK(read("rv32imafc") == "single -> fa0 char in a0; twice -> a0 a1 char in a2; variadic -> a0 fa0; ");
  CHECK(read("rv32gc-ilp32") == "single -> a0 char in a1; twice -> a0 a1 char in a2; variadic -> a0; ");
  CHECK(read("arm9") == "single -> r0 char in r1; twice -> r0 r1 char in r2; variadic -> r0; ");
  CHECK(read("esp32") == "single -> a2 char in a3; twice -> a2 a3 char in a4; variadic -> a2; ");
  CHECK(read("rv32gc", {"-mabi=ilp32"}) == "single -> a0 fa0; twice -> a0 a1 fa0; variadic -> a0 fa0; ");
}

TEST_CASE("a target's fallback compiles when its own compiler is not installed, and the baseline says which did") {
  const ScratchFolder scratch;
  const std::string file = scratch.write("f.c", "int f(int x) { return x + 1; }");
  isa::Target machine = target("esp32");
  machine.tools.compiler = {"no-such-gcc"};
  CHECK(has(toolchain::read_input(file, machine, {}).baseline, "f.c | llc-22 -mcpu=esp32"));
  machine.tools.compiler = target("esp8266").tools.compiler;
  CHECK(toolchain::read_input(file, machine, {}).baseline.starts_with("xtensa-lx106-elf-gcc "));
}

TEST_CASE("C for a target finds that target's C library, or the error says how to name one") {
  const isa::Target& machine = target(GENERATE("pic32", "rv32imac", "arm9", "cortex-m4", "esp8266", "esp32"));
  const Command compiler = GENERATE(Command{}, Command{"clang-22"});
  if (!compiler.empty() && machine.tools.clang_flags.empty()) return;
  const ScratchFolder scratch;
  const std::string file =
      scratch.write("f.c", "#include <stdio.h>\n#include <string.h>\nint f(char *s) { return strlen(s); }");
  CHECK(toolchain::read_input(file, machine, {.compiler = compiler, .flags = {"-nostdlib"}}).module->find("f") !=
        nullptr);
  CHECK_FALSE(has(toolchain::Compiler(machine, {.compiler = compiler}).preprocess(file), "\"/usr/include/string.h"));
  CHECK_THROWS_WITH(toolchain::read_input(file, machine, {.compiler = compiler, .flags = {"-nostdinc"}}),
                    Catch::Matchers::Predicate<std::string>(
                        [](const std::string& error) { return has(error, "with -I or -isystem"); }));
}

TEST_CASE("an error about a header names the package of the C library only if that is not installed") {
  const ScratchFolder scratch;
  const std::string file = scratch.write("f.c", "#include <absent.h>");
  isa::Target machine = target("rv32imac");
  CHECK_THROWS_WITH(toolchain::read_input(file, machine, {}), Catch::Matchers::EndsWith("among the compiler's flags"));
  machine.tools.headers = {"/no/such/folder"};
  CHECK_THROWS_WITH(toolchain::read_input(file, machine, {}), Catch::Matchers::Contains(machine.tools.library_package));
}

TEST_CASE("C++ is compiled as C is") {
  const ScratchFolder scratch;
  const std::string file = scratch.write("f.cpp", "int f(int x) { return x + 1; }");
  CHECK(toolchain::read_input(file, target("cortex-m4"), {}).module->find("_Z1fi") != nullptr);
}

TEST_CASE("the C source shows volatile data") {
  const isa::Target& machine = target("rv32im");
  const ScratchFolder scratch;
  const auto read = [&](const std::string& source) {
    return toolchain::read_input(scratch.write("a.c", source), machine, {});
  };
  CHECK(read("#define PORT (*(volatile int *)64)\nint f(void) { return PORT; }").knowledge.has_volatile == true);
  CHECK(read("_Atomic int n; int f(void) { return n; }").knowledge.has_volatile == true);
  CHECK(read("/* volatile */ void f(void) { __asm__ volatile(\"\"); }").knowledge.has_volatile == false);
}

TEST_CASE("a .S file is preprocessed, and its errors name its own lines") {
  const ScratchFolder scratch;
  const std::string file = scratch.write(
      "a.S", "#define ARG $a0\n/* two\n   lines */\nf: addiu $v0, ARG, 1\n jr $ra\n.globl g\ng: adddu $v0, ARG, ARG\n");
  CHECK(has(whittle({"run", file, "-t", "pic32", "-f", "f", "--args", "-8"}).out, "v0 = -7 "));
  CHECK(has(whittle({"run", file, "-t", "pic32", "-f", "g"}).errors, "a.S:7: unknown instruction 'adddu'"));
}

}  // namespace whittle::test
