#include "toolchain/input.hpp"

#include "common/test.hpp"

namespace whittle::test {

TEST_CASE("a C signature says which results are live and which arguments are narrow") {
  const isa::Target& machine = target(GENERATE(from_range(built_in_targets())));
  const Command compiler = GENERATE(Command{}, Command{"clang-22"});
  const ScratchFolder scratch;
  const std::string file = scratch.write("kinds.c", R"(
    typedef struct { int a, b; } pair;
    typedef const unsigned short id;
    void none(int *p) { *p = 0; }
    char *one(char *p) { return p + 1; }
    long long two(int x) { return x; }
    pair both(signed char c) { return (pair){c, c}; }
    int narrow(signed char a, id b, _Bool c) { return a + b + c; }
    int after_pair(long long a, unsigned char b) { return a + b; }
  )");
  const toolchain::Input input = toolchain::read_input(file, machine, {.compiler = compiler});
  INFO(input.baseline);
  const auto& signatures = input.knowledge.signatures;
  const std::vector<isa::Reg>& results = machine.abi.results;
  CHECK(signatures.at("none").results == isa::RegSet());
  CHECK(signatures.at("one").results == isa::set_of({results[0]}));
  CHECK(signatures.at("two").results == isa::set_of(results));
  CHECK_FALSE(signatures.at("both").results);
  const auto narrow = [&](const std::string& name) {
    std::string text;
    for (const auto& [reg, bits, is_signed] : signatures.at(name).narrow)
      text += fmt::format("{}:{}{} ", machine.isa->registers[reg].name, is_signed ? 's' : 'u', bits);
    return text;
  };
  CHECK(narrow("narrow") == "a0:s8 a1:u16 a2:u1 ");
  CHECK(narrow("after_pair") == "a2:u8 ");
  CHECK(narrow("both").empty());
  for (const code::Function& function : input.module->functions)
    CHECK((function.unreadable + function.obstacle + function.protection).empty());
}

TEST_CASE("the C source shows volatile data and register variables") {
  const isa::Target& machine = target("rv32im");
  const ScratchFolder scratch;
  const auto read = [&](const std::string& source) {
    return toolchain::read_input(scratch.write("a.c", source), machine, {});
  };
  CHECK(read("#define PORT (*(volatile int *)64)\nint f(void) { return PORT; }").has_volatile);
  CHECK_FALSE(read("/* volatile */ void f(void) { __asm__ volatile(\"\"); }").has_volatile);
  CHECK(machine.isa->names(read("register int g __asm__(\"t5\"); int f(void) { return g; }").knowledge.reserved) ==
        "t5");
}

TEST_CASE("a .S file is preprocessed, and its errors name its own lines") {
  const ScratchFolder scratch;
  const std::string file = scratch.write(
      "a.S", "#define ARG $a0\n/* two\n   lines */\nf: addiu $v0, ARG, 1\n jr $ra\n.globl g\ng: adddu $v0, ARG, ARG\n");
  CHECK(has(whittle({"run", file, "-t", "pic32", "-f", "f", "--args", "-8"}).out, "v0 = -7 "));
  CHECK(has(whittle({"run", file, "-t", "pic32", "-f", "g"}).errors, "a.S:7: unknown instruction 'adddu'"));
}

}  // namespace whittle::test
