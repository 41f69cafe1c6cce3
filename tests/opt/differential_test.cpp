// Random C functions must give the same results under QEMU before and after `opt`.

#include "common/tools.hpp"
#include "term/random.hpp"

namespace whittle::test {
namespace {

class Writer {
 public:
  /// Without `is_wide`, nothing needs a division or the high half of a product.
  Writer(uint64_t seed, bool is_wide) : random_(seed), is_wide_(is_wide) {}

  /// Each function has a helper in the same file, across which the compiler may keep values in any register.
  std::string file(int count) {
    std::string text =
        "typedef unsigned u32; typedef unsigned long long u64;\nextern u32 shared[4]; u32 outside(u32, u32);\n";
    std::string table;
    for (int i = 0; i < count; ++i) {
      helper_.clear();
      text += fmt::format("{} __attribute__((noinline)) u32 g{}(u32 a, u32 b) {{ return {}; }}\n",
                          i % 2 == 0 ? "static" : "", i, expression(2));
      helper_ = fmt::format("g{}", i);
      text += fmt::format("u64 f{}(u32 a, u32 b, u32 *p) {{\n", i);
      for (size_t statements = random_.below(4); statements > 0; --statements) text += "  " + statement() + "\n";
      text += fmt::format("  return (u64){} {} {};\n}}\n", expression(2),
                          random_.one_in(2) || !is_wide_ ? "<< 32 |" : "*", expression(2));
      table += fmt::format("f{}, ", i);
    }
    return text + "u64 (*const functions[])(u32, u32, u32 *) = {" + table + "0};\n";
  }

 private:
  std::string statement() {
    const std::string value = expression(2);
    switch (random_.below(6)) {
      case 0: return fmt::format("p[{}] = {};", random_.below(2), value);
      case 1: return fmt::format("a += {}({}, b);", helper_, value);
      case 2: return fmt::format("b ^= outside({}, a);", value);
      case 3: return fmt::format("if ({} > a) {{ {} }} else b += p[1];", value, statement());
      case 4: return fmt::format("((unsigned char *)shared)[{}] = {};", random_.below(8), value);
      default: return fmt::format("a = {} + *p;", value);
    }
  }

  std::string expression(int depth) {
    static const std::vector<std::string> forms{"({0} + {1})",         "({0} - {1})",
                                                "({0} & {1})",         "({0} | {1})",
                                                "({0} ^ {1})",         "({0} * {1})",
                                                "({0} & ~{1})",        "({0} << ({1} & 31))",
                                                "({0} >> ({1} & 31))", "(u32)((int){0} >> ({1} & 31))",
                                                "(u32)({0} < {1})",    "(u32)((int){0} < (int){1})",
                                                "({0} / ({1} | 1))",   "({0} % 10 + {1})",
                                                "({0} ? {1} : a)",     "((u32)(short){0} + (unsigned char){1})",
                                                "({0} * 42 + {1})",    "({0} < {1} ? {0} : {1})"};
    if (depth == 0 || random_.one_in(5)) {
      if (random_.one_in(3)) return fmt::format("{:#x}u", random_.edgy(32));
      return random_.one_in(2) ? "a" : "b";
    }
    const std::string left = expression(depth - 1);
    const std::string right = expression(depth - 1);
    const std::string& form = random_.pick(forms);
    return is_wide_ || form.find_first_of("/%") == std::string::npos ? fmt::format(fmt::runtime(form), left, right)
                                                                     : left;
  }

  term::Random random_;
  bool is_wide_;
  std::string helper_;
};

}  // namespace

TEST_CASE("optimized programs give the same results under QEMU") {
  const auto [name, compiler, flags] = GENERATE(table<std::string, std::string, Command>({
      {"pic32", "", {"-O2"}},
      {"m4k-be", "", {"-O1", "-g", "-mlong-calls"}},
      {"pic32", "clang-22", {"-O2"}},
      {"rv32im", "", {"-O0"}},
      {"rv32im", "", {"-Os", "-g"}},
      // GCC 12 crashes on some of these functions if it may use Zbs.
      {"rv32imb", "clang-22", {"-O2"}},
      {"rv32imac", "", {"-Os"}},
      {"rv64gc", "", {"-Os", "-msave-restore"}},
      {"rv64gcb", "clang-22", {"-O2"}},
      {"arm7", "", {"-O2"}},
      {"arm9", "clang-22", {"-O2"}},
      {"arm7-thumb", "", {"-Os"}},
      {"arm9-thumb", "", {"-O1", "-g"}},
      {"cortex-m0", "", {"-O2"}},
      {"cortex-m23", "", {"-O2"}},
      {"cortex-m4", "", {"-Os", "-g"}},
      {"cortex-m33", "clang-22", {"-O2"}},
      {"esp8266", "", {"-O2"}},
      {"esp32", "", {"-O2"}},
  }));
  const isa::Target& machine = target(name);
  // Debian's library for the LX106 cannot divide, and QEMU lacks the ESP32's high products.
  const bool is_wide = machine.isa->spec.name != "xtensa";
  for (int round = 0; round < scale(); ++round) {
    const ScratchFolder scratch;
    const std::string source =
        Writer((size_t{100} * round) + (10 * name.size()) + compiler.size() + flags.size(), is_wide).file(12);
    INFO(name << ' ' << compiler << '\n' << source);
    const auto results = [&](const Command& options) {
      Command words{"opt",
                    scratch.write("random.c", source),
                    "-t",
                    name,
                    "-o",
                    scratch / "out.s",
                    "--effort",
                    "60",
                    "--no-constant-time"};
      if (!compiler.empty()) words.insert(words.end(), {"--cc", compiler});
      for (const Command& more : {options, Command{"--"}, flags}) words.insert(words.end(), more.begin(), more.end());
      const Outcome outcome = whittle(words);
      REQUIRE(outcome.errors == "");  // NOLINT(readability-container-size-empty): this form shows them.
      if (!compiler.empty()) {
        Command assemble{compiler, "-c", scratch / "out.s", "-o", scratch / "out.o", "-w"};
        assemble.insert(assemble.end(), machine.tools.clang_flags.begin(), machine.tools.clang_flags.end());
        must_run(assemble);
      }
      Command link{"-O1",
                   source_path("tests/data/driver.c"),
                   scratch / (compiler.empty() ? "out.s" : "out.o"),
                   "-Wl,-e,start",
                   "-o",
                   scratch / "program"};
      if (machine.isa->spec.name == "arm" || contains(flags, "-msave-restore")) link.emplace_back("-lgcc");
      // GCC makes a 64-bit product of `(u64)a << 32 | a`, and Debian's library for the LX106 has none.
      if (machine.isa->spec.name == "xtensa") link.push_back(source_path("bench/programs/runtime/integers.c"));
      gcc(machine, link);
      const Finished run = emulate(machine, scratch / "program");
      REQUIRE(run.status == 0);
      return std::pair(run.output, outcome.out);
    };
    const auto [after, report] = results({});
    INFO(report);
    CHECK(has(report, "proved equivalent"));
    CHECK_FALSE(has(report, "read back"));
    CHECK(after == results({"--skip", "*"}).first);
  }
}

}  // namespace whittle::test
