// What a file says about how it is built limits what may be done to it.

#include "common/tools.hpp"

namespace whittle::test {
namespace {

std::string first_result(const std::string& name) {
  return target(name).isa->registers[target(name).abi.results[0]].name;
}

Outcome optimize_text(const std::string& name, const std::string& text, const std::vector<std::string>& more = {}) {
  const ScratchFolder scratch;
  std::vector<std::string> words{
      "opt", scratch.write("f.s", text + '\n'), "-t", name, "--effort", "60", "--live-out", first_result(name)};
  words.insert(words.end(), more.begin(), more.end());
  return whittle(words);
}

constexpr const char* kTimes42 =
    "f: slli t0, a0, 2; add t0, t0, a0; slli t0, t0, 2; add a0, t0, a0; slli a0, a0, 1; ret";

}  // namespace

TEST_CASE("a value that only a short call keeps is not taken for dead") {
  const auto report = [](const std::string& reg) {
    return optimize_text("rv32im",
                         fmt::format(".globl f; f: lw {0}, 0(a0); addi {0}, {0}, 1; addi {0}, {0}, 1; tail g\n"
                                     ".type g, @function; g: add a0, a1, {0}; ret",
                                     reg))
        .out;
  };
  CHECK(has(report("t1"), "f: left as it is: it passes t1 to g"));
  CHECK(has(report("t3"), "addi t3, t3, 2"));
}

TEST_CASE("a comment may hold a NUL byte") {
  CHECK(has(optimize_text("rv32im", std::string("# \0\n", 4) + kTimes42).out, " mul "));
}

TEST_CASE("new code has only the instructions that its file allows") {
  const std::string and_not = "f: not t0, a1; and a0, a0, t0; ret";
  const std::string mips = ".set noreorder; f: sll $v0, $a0, 24; jr $ra; sra $v0, $v0, 24";
  const std::string halves =
      "f: lsl r0, r0, #16; asr r0, r0, #16; lsl r2, r1, #16; asr r2, r2, #16; mul r0, r2, r0; bx lr";
  const auto [name, code, mnemonic, allows, refuses] =
      GENERATE_COPY(table<std::string, std::string, std::string, std::string, std::string>({
          {"rv32im", kTimes42, " mul ", R"(.attribute arch, "rv32i2p1_m2p0")", R"(.attribute arch, "rv32i2p1")"},
          {"rv32im", kTimes42, " mul ", R"(.attribute arch, "rv32im")", R"(.attribute 5, "rv32i2p1_zicsr2p0")"},
          {"rv32imb", and_not, " andn ", R"(.attribute arch, "rv32im_zbb")", R"(.attribute arch, "rv32im_zba")"},
          {"pic32", mips, " seb ", ".set mips32r2", ".set mips32"},
          {"arm9", halves, " smulbb ", ".arch armv5te", ".arch armv5t"},
          {"arm9", halves, " smulbb ", ".cpu arm946e-s", ".cpu arm7tdmi"},
          {"cortex-m0", ".syntax unified; f: lsls r0, r0, #24; asrs r0, r0, #24; bx lr", " sxtb ", ".arch armv6s-m",
           ".arch armv4t"},
      }));
  const ScratchFolder scratch;
  for (const std::string& directive : {allows, refuses}) {
    // No assembler checks the result.
    const Outcome outcome = optimize_text(name, fmt::format("{}\n{}", directive, code), {"--cc", "no-such-compiler"});
    INFO(directive << ": " << outcome.out << outcome.errors);
    CHECK(has(outcome.out, mnemonic) == (directive == allows));
    gcc(target(name), {"-c", "-Wa,-W", scratch.write("f.s", fmt::format("{}\n.globl f; {}\n", directive, code)), "-o",
                       scratch / "f.o"});
    if (name != "pic32")
      CHECK(has(whittle({"opt", scratch / "f.o", "-t", name, "--effort", "60", "--live-out", first_result(name)}).out,
                mnemonic) == (directive == allows));
  }
}

TEST_CASE("an option takes an extension away until it is given back") {
  const auto multiplies = [](const std::string& options) {
    return has(optimize_text("rv32im", options + '\n' + kTimes42, {"--cc", "no-such-compiler"}).out, " mul ");
  };
  CHECK_FALSE(multiplies(".option arch, -m"));
  CHECK_FALSE(multiplies(".option arch, rv32i"));
  CHECK(multiplies(".option arch, rv32i; .option arch, +m"));
  CHECK(multiplies(".option push; .option arch, -m; .option pop"));
}

TEST_CASE("a directive of the C preprocessor is not taken for a comment") {
  const std::string wide = "#define WIDE 1\nf:\n#if WIDE\nmov r0, #32\n#else\nmov r0, #16\n#endif\nbx lr";
  for (const std::string& text :
       {wide, std::string("f:\n# ifdef BIG\nmov r0, #1\n# endif\nbx lr"), std::string("#include <regs.h>\nf: bx lr"),
        std::string("# define count r2\nf: mov r0, count\nbx lr"),
        std::string("f:\n#if 0\nmov r0, #1\n#endif /* 0 */\nbx lr")}) {
    const Outcome outcome = optimize_text("arm7", text);
    INFO(text);
    CHECK(outcome.status == 2);
    CHECK(has(outcome.errors, "-x assembler-with-cpp"));
  }
  const Outcome preprocessed = optimize_text("arm7", wide, {"-o", "-", "--", "-x", "assembler-with-cpp"});
  CHECK(has(preprocessed.out, "#32"));
  CHECK_FALSE(has(preprocessed.out, "#16"));
  CHECK(optimize_text("arm7", wide, {"--", "-x", "assembler"}).status == 0);
}

TEST_CASE("a comment may start with the name of a directive") {
  const std::string comments =
      GENERATE("# if x is zero\n# else\n# endif", "# if a0 == 0\n# endif", "#if it overflows, stop",
               "# define the table", "# define f", "# include the carry", "# 12 \"f.c\" 1",
               "#APP\n#if 0\n#endif\n#NO_APP", "/*\n#include <old.h>\n*/");
  INFO(comments);
  CHECK(optimize_text("rv32im", comments + "\nf: ret").status == 0);
}

TEST_CASE("debug information that could mislead is withdrawn, or keeps the code as it is") {
  const std::string code = ".text; f: mv t0, a0; addi a0, t0, 1; ret\n";
  const std::string stabs = R"(.stabs "x:r(0,1)=r(0,1);0;127;",64,0,0,5; .stabs "f:F1",36,0,0,f)";
  const std::string written = optimize_text("rv32im", code + stabs, {"-o", "-"}).out;
  CHECK_FALSE(has(written, "t0"));
  CHECK(has(written, R"(":t(0,1)=r(0,1);0;127;",128,0,0,0)"));
  CHECK(has(written, "f:F1"));
  CHECK(has(optimize_text("rv32im", code + ".section .debug_info; .4byte 7; .2byte 9; .4byte 0; .byte 4").out,
            "its DWARF cannot be read"));
}

}  // namespace whittle::test
