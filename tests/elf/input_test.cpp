// ELF files as the input of each command.

#include <elf.h>

#include <cstring>
#include <fstream>

#include "common/tools.hpp"
#include "elf/file.hpp"
#include "ipa/contracts.hpp"
#include "report/disassembly.hpp"
#include "support/text.hpp"
#include "term/random.hpp"
#include "toolchain/objects.hpp"

namespace whittle::test {
namespace {

const char* const kSource = R"(
  static int count;
  int table[4] = {1, 2, 3, 4}, large[20000];
  const char *names[] = {"zero", "one"};
  static const short squares[] = {0, 1, 4, 9, 16, 25};
  int (*volatile hook)(int);
  int mixed(int x) { return (x ^ 0x12345678) + 0x7654321; }
  static int twice(int x) { return x + x; }
  __attribute__((noinline)) static int pick(int x) {
    switch (x) {
      case 0: return table[count & 3];
      case 1: return mixed(count) >> 12;
      case 2: return ++count;
      case 3: return names[count][1];
      case 4: return squares[x + count];
      case 5: hook = twice; return hook(21);
      case 6: large[19999] = 5; return large[19998 + count];
      default: return -1;
    }
  }
  int all(int n) { int sum = 0; for (int i = 0; i < n; ++i) sum = (sum << 1) + pick(i); return sum; }
)";
constexpr int kAllOfEight =
    (1 * 128) + ((0x19999999 >> 12) * 64) + (1 * 32) + ('n' * 16) + (25 * 8) + (42 * 4) + (5 * 2) - 1;

/// Makes files for a target in a scratch folder.
struct OptimizerContext {
  const isa::Target& machine;
  ScratchFolder scratch{};

  std::string build(const std::string& name, const std::string& text, Command flags = {"-c"}) const {
    const std::string output = scratch / (name + (contains(flags, "-c") ? ".o" : ".elf"));
    flags.insert(flags.end(), {"-O2", scratch.write(name, text), "-o", output});
    gcc(machine, flags);
    return output;
  }

  std::string archive(const std::string& name, Command members) const {
    members.insert(members.begin(), {binutil(machine, "ar"), "rcs", scratch / name});
    must_run(members);
    return scratch / name;
  }

  std::string assembled(const std::string& name, const std::string& body, const std::string& data = "") const {
    std::string text = function_text(machine, body) + data + '\n';
    std::ranges::replace(text, '@', '%');
    return build(name + ".s", text);
  }
};

/// A copy of an object with another machine number, and with `shift` added to the type of each relocation.
std::string disguised(const std::string& path, uint16_t machine, uint8_t shift) {
  std::string bytes = read_bytes(path);
  std::memcpy(&bytes[offsetof(Elf32_Ehdr, e_machine)], &machine, sizeof machine);
  const elf::File file = elf::read_file(path);
  for (const elf::Section& section : file.objects[0].sections) {
    for (size_t at = 0; section.name.starts_with(".rela") && at < section.size; at += sizeof(Elf32_Rela))
      bytes[section.bytes.data() - file.bytes->data() + at + offsetof(Elf32_Rela, r_info)] += static_cast<char>(shift);
  }
  write_atomically(path + ".disguised", bytes);
  return path + ".disguised";
}

void check_refusal(const std::vector<std::string>& words, const std::string& message) {
  const Outcome outcome = whittle(words);
  INFO(message << " but: " << outcome.errors);
  CHECK(outcome.status == 2);
  CHECK(has(outcome.errors, message));
  CHECK(outcome.out.empty());
}

}  // namespace

TEST_CASE("an object, an archive and a program name their target, and run as their source says") {
  const OptimizerContext shop{.machine = target(GENERATE(from_range(built_in_targets())))};
  INFO(shop.machine.name);
  const std::string object = shop.build("a.c", kSource, {"-c", "-g"});
  const std::string library = shop.archive("lib.a", {shop.build("other.c", "int other(void) { return 1; }"), object});
  const std::string program = shop.build("b.c", kSource, {"-Wl,-e,all"});
  const std::string result = fmt::format(" = {} ", kAllOfEight);
  for (const std::string& file : {object, library, program}) {
    const Outcome outcome = whittle({"run", file, "-f", "all", "--args", "8"});
    INFO(file << ": " << outcome.errors << outcome.out);
    CHECK(has(outcome.out, result));
  }
  CHECK(whittle({"disasm", object}).out.starts_with(object + ": target " + shop.machine.name + '\n'));
  const std::string caller = shop.scratch.write("caller.c", "int all(int); int main(void) { return all(8); }");
  CHECK(has(whittle({"run", library, caller}).out, result));
  // Its constants lie in a pool, where the machine has pools.
  for (const std::string& file : {object, library, program})
    CHECK(has(whittle({"verify", shop.scratch / "a.c", file, "-f", "mixed"}).out, ": proved"));
  const std::string wrong = shop.build("wrong.c", "int mixed(int x) { return (x ^ 0x12345678) + 0x7654322; }");
  CHECK(whittle({"verify", object, wrong, "-f", "mixed"}).status == 1);
  CHECK(whittle({"verify", program, wrong, "-f", "mixed"}).status == 1);
}

TEST_CASE("run takes what it needs from the C library") {
  const std::string newlib = "/usr/lib/arm-none-eabi/newlib/";
  const auto [name, library] = GENERATE_COPY(table<std::string, std::string>(
      {{"arm7", newlib + "libc.a"},
       {"cortex-m0", newlib + "thumb/v6-m/nofp/libc.a"},
       {"rv32imac", "/usr/lib/picolibc/riscv64-unknown-elf/lib/rv32imac/ilp32/libc.a"}}));
  const ScratchFolder scratch;
  const std::string source = scratch.write("main.c", R"(
    void qsort(void *, __SIZE_TYPE__, __SIZE_TYPE__, int (*)(const void *, const void *));
    long strtol(const char *, char **, int);
    static int compare(const void *a, const void *b) { return *(char *)a - *(char *)b; }
    char digits[] = "937182645";
    int main(void) { qsort(digits, 9, 1, compare); return strtol(digits, 0, 10); }
  )");
  Command ask = target(name).tools.compiler;
  ask.insert(ask.end(), target(name).tools.flags.begin(), target(name).tools.flags.end());
  ask.emplace_back("-print-libgcc-file-name");
  const Outcome outcome = whittle({"run", source, library, std::string(trim(must_run(ask)))});
  INFO(outcome.out << outcome.errors);
  CHECK(has(outcome.out, " = 123456789 "));
}

TEST_CASE("a function is found by any of its names") {
  const OptimizerContext shop{.machine = target("rv32im")};
  const std::string object =
      shop.build("f.c", R"(int f(void) { return 4; } int __g(void) __attribute__((alias("f")));)");
  for (const std::string name : {"f", "__g"}) CHECK(has(whittle({"run", object, "-f", name}).out, "a0 = 4 "));
  check_refusal({"run", shop.archive("lib.a", {object}), "-f", "h"}, "lib.a: unknown function 'h'");
  check_refusal({"run", shop.scratch / "lib.a"}, "say with -f which function to run");
}

TEST_CASE("a relocation's symbol and addend take part in a proof") {
  const OptimizerContext shop{.machine = target(GENERATE("pic32", "m4k-be", "rv32imac", "rv64gc", "arm7", "cortex-m0",
                                                         "cortex-m4", "esp8266", "esp32"))};
  INFO(shop.machine.name);
  const auto source = [](const std::string& expression) {
    return fmt::format("extern char x[], y[]; char *g(void), *h(void); char *f(void) {{ return {}; }}", expression);
  };
  int count = 0;
  const auto object = [&](const std::string& expression) {
    return shop.build(fmt::format("{}.c", ++count), source(expression));
  };
  for (const std::string expression : {"x + 0x18004", "x - 4", "g() + 1"}) {
    const Outcome outcome = whittle({"verify", shop.scratch.write("f.c", source(expression)), object(expression)});
    INFO(expression << ": " << outcome.out << outcome.errors);
    CHECK(outcome.status == 0);
  }
  CHECK(whittle({"verify", object("x + 0x18004"), object("x + 0x8004")}).status == 1);
  CHECK(whittle({"verify", object("x"), object("y")}).status == 1);
  CHECK(whittle({"verify", object("g() + 1"), object("h() + 1")}).status == 1);
}

TEST_CASE("what an object does not show in full is never proved") {
  struct Case {
    std::string target;
    std::string body;  ///< With one of two words in place of each {0}.
    std::string data;
    std::string reason;
    std::array<std::string, 2> words{"x", "y"};
  };
  const Case test = GENERATE(values<Case>({
      {"pic32", "jr $ra; lw $v0, %got({0})($gp)", "", "its relocation R_9 at 0x4 is not understood"},
      {"rv32im", "lui a0, %tprel_hi({0}); ret", "", "is not understood"},
      {"rv32im", "1: auipc a1, %pcrel_hi({0}); addi a0, a0, 1; lw a0, %pcrel_lo(1b)(a1); ret", "", "is not understood"},
      {"rv32im", ".reloc ., R_RISCV_HI20, {0}; add a0, a0, a1; ret", "", "R_RISCV_HI20 at 0x0 is not understood"},
      {"rv32im", ".reloc .+2, R_RISCV_HI20, {0}; lui a0, 0; ret", "", "R_RISCV_HI20 at 0x2 is not understood"},
      {"arm7", "ldr r0, 1f; bx lr; 1: .word {0}(GOT)", "", "is not understood"},
      {"arm7", "ldr r0, 1f; bx lr; 1: .word {0} - .", "", "is not understood"},
      {"arm7", "adr r0, 1f; ldr r0, [r0]; bx lr; 1: .word {0}", "", "data that is no literal pool", {"1", "2"}},
      {"arm7", "ldr r0, 1f; 1: .word 0xe12fff1e; .word {0}", "", "runs into its data", {"1", "2"}},
      {"arm7", "mov r0, #0; .inst {0}", "", "no instruction of target arm7", {"0xe6bf0f30", "0xe6bf0f31"}},
      {"arm7",
       "b 1f + {0}",
       ".type g, %function; g: nop; 1: mov r0, #1; bx lr",
       "where no function starts",
       {"0", "4"}},
      {"pic32",
       "jr $a0; nop; 1: jr $ra; li $v0, {0}",
       ".data; .gpword 1b; .reloc ., R_MIPS_GPREL32, .text; .word 0",
       "unknown",
       {"1", "2"}},
      {"arm7", "ldr r0, =1f; mov r1, r0; bx lr", ".section .rodata; 1: .asciz \"{0}\"",
       "only one of the files has the name"},
  }));
  const OptimizerContext shop{.machine = target(test.target)};
  const auto object = [&](const std::string& word) {
    return shop.assembled(word, fmt::format(fmt::runtime(test.body), word), fmt::format(fmt::runtime(test.data), word));
  };
  const Outcome outcome = whittle({"verify", object(test.words[0]), object(test.words[1]), "-f", "f"});
  INFO(test.body << ": " << outcome.out << outcome.errors);
  CHECK(outcome.status == 3);
  CHECK(has(outcome.out, test.reason));
}

TEST_CASE("a linked program's jump table hides no difference") {
  const OptimizerContext shop{
      .machine = target(GENERATE("pic32", "rv32imac", "rv64gc", "arm7-thumb", "cortex-m4", "esp8266"))};
  const auto program = [&](const std::string& name, char sign) {
    return shop.build(
        name,
        fmt::format(
            "int f(int k, int x, int y) {{ switch (k) {{ case 0: return x; case 1: return y; case 2: return x {} y;"
            "case 3: return x & y; case 4: return x >> 3; case 5: return ~y; }} return 0; }}",
            sign),
        {"-Wl,-e,f"});
  };
  CHECK(whittle({"verify", program("a.c", '|'), program("b.c", '^')}).status == 3);
}

TEST_CASE("run stops at a relocation that is not understood") {
  const OptimizerContext shop{.machine = target("rv32im")};
  check_refusal({"run", shop.assembled("code", "lui a0, %tprel_hi(x); ret")},
                ".text+0x0: cannot run this: its relocation R_29");
  check_refusal({"run", shop.assembled("data", "ret", ".data; .word f - x")},
                "cannot run a file with the directive '.reloc'");
}

TEST_CASE("opt reports what an object could gain, and writes nothing") {
  const OptimizerContext shop{.machine = target("pic32")};
  const std::string source = "int mul42(int x) { return x * 42; }";
  const std::string object = shop.build("mul42.c", source, {"-c", "-g"});
  const Outcome outcome = whittle({"opt", shop.archive("lib.a", {object}), "--effort", "300"});
  CHECK(has(outcome.out, "lib.a(mul42.c.o) for pic32"));
  CHECK(has(outcome.out, "mul42: 6 -> 4 modelled cycles"));
  check_refusal({"opt", object, "-o", shop.scratch / "out.s"}, "without -o, what could be gained is reported");
  CHECK_FALSE(std::filesystem::exists(shop.scratch / "out.s"));
}

TEST_CASE("debug information says which results of an object are live, if it has types") {
  const OptimizerContext shop{.machine = target(GENERATE("pic32", "m4k-be", "rv32im", "arm7", "esp8266"))};
  INFO(shop.machine.name);
  const auto status = [&](const std::string& debug, const std::string& other) {
    const std::string object = shop.build("a.c", "void before(void) {} int f(int x) { return x; }", {"-c", debug});
    return whittle({"verify", object, shop.build("b.c", other), "-f", "f"}).status;
  };
  const std::string pair =
      "typedef long long pair; pair f(int x) { union { pair p; int w[2]; } u = {.w = {x, 5}}; return u.p; }";
  CHECK(status("-g", pair) == 0);
  CHECK(status("-g0", pair) == 1);
  CHECK(status("-g1", "int f(int x) { return x + 1; }") == 1);
}

TEST_CASE("a home-made back end's object is read with its author's spec") {
  const OptimizerContext shop{.machine = target("rv32im")};
  const std::string plain = shop.build("a.c", "int x = 7, y; int f(int a) { return 3 * a; } int g(void) { return x; }");
  const std::string other =
      shop.build("b.c", "int x = 7, y; int f(int a) { return a + a + a; } int g(void) { return y; }");
  const std::string object = disguised(plain, 0xf8, 0);
  check_refusal({"disasm", object}, "machine 0xf8; if you have a spec for it, give --spec and -t");
  const std::string listing = whittle({"disasm", object, "-t", "rv32im"}).out;
  CHECK(has(listing, "\tslli\ta5, a0, 1\n"));
  // Its relocations need not mean what those of the same numbers mean to the spec.
  CHECK(has(listing, ": R_26\tx\n"));
  CHECK(has(whittle({"run", object, "-t", "rv32im", "-f", "f", "--args", "5"}).out, "a0 = 15 "));
  const Outcome verdicts = whittle({"verify", object, disguised(other, 0xf8, 0), "-t", "rv32im"});
  CHECK(has(verdicts.out, "f: proved"));
  CHECK(has(verdicts.out, "g: unknown: its relocation R_26"));

  const std::string spec = shop.scratch.write("mine.isa", R"(format 1
    extend rv32
    set elf_machine = 0xf8
    elf R_MINE_HI = 126 "%hi"
    elf R_MINE_LO = 127 "%lo"
    elf R_MINE_RELAX = 151 hint
  )");
  const std::string renumbered = disguised(plain, 0xf8, 100);
  CHECK(has(whittle({"disasm", renumbered, "--spec", spec}).out, ": R_MINE_HI\tx\n"));
  CHECK(has(whittle({"run", renumbered, "--spec", spec, "-f", "g"}).out, "a0 = 7 "));
}

TEST_CASE("bytes that decode to nothing are shown as data, and so is their tail") {
  const auto listing = [](const std::string& name, const std::string& body) {
    const OptimizerContext shop{.machine = target(name)};
    const std::string text = whittle({"disasm", shop.assembled("f", body), "-t", name}).out;
    return text.substr(std::min(text.size(), text.find("<f>:\n") + 5));
  };
  // The upper half of each would be an instruction by itself.
  CHECK(listing("rv32imac", ".insn 4, 0x8082000b; ret") ==
        "       0:\t8082000b  \t.word\t0x8082000b\n       4:\t8082      \tret\n");
  CHECK(listing("cortex-m0", ".inst.n 0xfa00; .inst.n 0x4770; bx lr")
            .starts_with("       0:\t4770fa00  \t.word\t0x4770fa00\n       4:\t4770      \tbx\tlr\n"));
  CHECK(
      listing("arm7", "nop; .word 0xe12fff1e; .thumb; bx lr")
          .starts_with(
              "       0:\te1a00000  \tnop\n       4:\te12fff1e  \t.word\t0xe12fff1e\n       8:\t4770      \tbx\tlr\n"));
}

TEST_CASE("a pool is told from code without mapping symbols") {
  const OptimizerContext shop{.machine = target("arm7")};
  const std::string program = shop.build("f.c", "unsigned f(void) { return 0xe0812003; }", {"-Wl,-e,f,--strip-all"});
  CHECK(has(whittle({"disasm", program}).out, "\t.word\t0xe0812003\n"));
}

TEST_CASE("a foreign file is refused") {
  const OptimizerContext shop{.machine = target("m4k-be")};
  const std::string object = shop.build("f.c", "int f(int x) { return x; }");
  const std::string host = program_folder() / "whittle-solver";
  check_refusal({"disasm", host}, "no target is for this 64-bit ELF file of machine");
  check_refusal({"opt", host, "-t", "rv32im"}, "a 64-bit ELF file, but target rv32im has 32 bits");
  check_refusal({"disasm", object, "-t", "pic32"}, "a big-endian file, but target pic32 is little-endian");
  check_refusal({"disasm", shop.scratch / "f.c"}, "f.c: not an ELF file");
  check_refusal({"run", shop.scratch.write("empty.o", "")}, "empty.o: not an ELF file");
  check_refusal({"disasm", shop.archive("mixed.a", {object, shop.scratch / "f.c"})}, "mixed.a(f.c): not an ELF file");
  check_refusal({"disasm", shop.scratch.write("thin.a", "!<thin>\n")}, "a thin archive");
  check_refusal({"run", shop.scratch / "f.c"}, "--target is required, unless an input is an ELF file");
  const OptimizerContext arm{.machine = target("arm7")};
  check_refusal({"disasm", arm.build("f.c", "void f(void) {}"), "-t", "rv32im"},
                "holds code for arm, but target rv32im is rv32");
  check_refusal({"disasm", arm.build("g.c", "void f(void) {}", {"-c", "-mcpu=cortex-a9", "-mthumb"})},
                "no target is for the variant of arm");
}

TEST_CASE("a truncated file is refused, and a corrupt one is refused or read") {
  const OptimizerContext shop{.machine = target(GENERATE("m4k-be", "rv32imac", "rv64gc", "arm7-thumb", "esp8266"))};
  const std::string object = shop.build("a.c", kSource, {"-c", "-g"});
  const std::string library = shop.archive("lib.a", {object, shop.build("b.c", "int b(void) { return 1; }")});
  const std::string program = shop.build("c.c", kSource, {"-Wl,-e,all,-n"});
  const std::string damaged = shop.scratch / "damaged.o";
  term::Random random(1);
  size_t refused = 0;
  size_t accepted = 0;
  for (const std::string& path : {object, library, program}) {
    const std::string whole = read_bytes(path);
    for (int round = 0; round < 150 * scale(); ++round) {
      // The last byte of an archive may be padding.
      const size_t size = round < 70 ? round : random.next() % (whole.size() - 1);
      std::ofstream(damaged, std::ios::binary) << whole.substr(0, size);
      INFO(path << " cut to " << size);
      CHECK_THROWS_AS(elf::read_file(damaged), InputError);
    }
    std::ofstream(damaged, std::ios::binary) << whole.substr(0, whole.size() / 2);
    check_refusal({"disasm", damaged}, "truncated");
    for (int round = 0; round < 100 * scale(); ++round) {
      std::string bytes = whole;
      for (int i = 0; i <= round % 8; ++i)
        bytes[random.next() % bytes.size()] = static_cast<char>(random.next() >> (round % 3 * 30));
      std::ofstream(damaged, std::ios::binary) << bytes;
      INFO(path << ", round " << round);
      try {
        const elf::File file = elf::read_file(damaged);
        for (const elf::Object& member : file.objects) {
          CHECK_FALSE(report::Disassembler(shop.machine).listing(member).empty());
          const toolchain::Input input = toolchain::read_object(member, shop.machine);
          ipa::contracts_of(*input.module, input.knowledge);
          if (member.is_linked) toolchain::read_program(member, shop.machine, {});
        }
        ++accepted;
      } catch (const InputError& error) {
        CHECK(std::string(error.what()).starts_with(damaged));
        ++refused;
      }
    }
  }
  CHECK(refused > 10);
  CHECK(accepted > 10);
}

}  // namespace whittle::test
