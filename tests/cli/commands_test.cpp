#include "cli/commands.hpp"

#include <sstream>

#include "common/test.hpp"
#include "support/process.hpp"

namespace whittle::test {
namespace {

using Words = std::vector<std::string>;

const char* const kNoShortForm = "((x * 0x9e3779b1) ^ (y * 0x85ebca6b) >> 15) * 0xc2b2ae35";

}  // namespace

TEST_CASE("bad input gets one message that names the cause, and the output file stays") {
  const ScratchFolder scratch;
  const std::string good = scratch.write("good.c", "int triple(int x) { return 3 * x; }");
  const std::string odd = scratch.write("odd.s", "f:\n  add a0, a0, a1\n  frob a0\n  ret\n");
  const std::string out = scratch.write("out.s", "precious");
  const std::vector<std::pair<Words, std::string>> cases{
      {{"opt", scratch / "gone.c", "-t", "pic32", "-o", out}, "gone.c: cannot read: No such file"},
      {{"opt", scratch.write("bad.c", "int f(int x) {\n  return y;\n}"), "-t", "pic32", "-o", out},
       "bad.c:2:10: error: "},
      {{"opt", scratch.write("notes.txt", ""), "-t", "pic32", "-o", out},
       "expected a file that ends in .c, .cpp, .s or .S"},
      {{"opt", scratch.write("wide.s", std::string("f\0:\0", 4)), "-t", "pic32", "-o", out}, "not UTF-8 text"},
      {{"opt", scratch.write("twice.s", "f: ret\nf: ret"), "-t", "rv32im", "-o", out},
       "twice.s:2: 'f' is defined twice"},
      {{"opt", good, "-t", "pic23", "-o", out}, "unknown target 'pic23'; did you mean 'pic32'?"},
      {{"opt", good, "-t", "rv32im", "--cpu", "ibx", "-o", out}, "unknown core 'ibx'; did you mean 'ibex'?"},
      {{"opt", good, "-t", "pic32", "--cc", "no-such-cc", "-o", out}, "cannot run 'no-such-cc'"},
      {{"opt", good, "-t", "pic32", "--live-out", "v0,v2", "-o", out},
       "--live-out: unknown register 'v2'; did you mean"},
      {{"opt", good, "-t", "pic32", "-f", "tripel", "-o", out}, "unknown function 'tripel'; did you mean 'triple'?"},
      {{"opt", good, "-t", "pic32", "--efort", "5", "-o", out}, "unknown option '--efort'; did you mean '--effort'?"},
      {{"opt", good, "-t", "pic32", "--time", "nan", "-o", out}, "--time"},
      {{"opt", good, "-t", "pic32", "-o", good}, "would overwrite this input"},
      {{"opt", good, "-t", "pic32", "-o", out, "--json", scratch / "no/such.json"}, "such.json: cannot write"},
      {{"opt", good, good, "-t", "pic32", "-o", out}, "takes one input"},
      {{"serach", good}, "unknown command 'serach'; did you mean 'search'?"},
      {{"search", "-e", "x + w", "-t", "rv32im", "-o", out}, "-e:1:5: error: "},
      {{"search", "-e", "x", "-t", "rv32im", "--use", "add,sbu", "-o", out}, "unknown instruction 'sbu'; did you mean"},
      {{"search", "-e", "x", "-t", "rv32im", "--use", "lw", "-o", out}, "cannot use 'lw'"},
      {{"search", "-e", "x", "-t", "rv32im", "--constants", "1,two", "-o", out}, "--constants: 'two' is not a number"},
      {{"verify", scratch.write("plain.s", "f: ret"), odd, "-t", "rv32im"}, "odd.s:3: unknown instruction 'frob'"},
      {{"run", odd, "-t", "rv32im"}, "odd.s:3: unknown instruction 'frob'"},
      {{"run", scratch.write("data.s", "f: nop\n.word 0"), "-t", "rv32im"}, "data.s:2: control runs into data"},
  };
  for (const auto& [words, message] : cases) {
    const Outcome outcome = whittle(words);
    INFO(message << " but: " << outcome.errors);
    CHECK(outcome.status == 2);
    CHECK(has(outcome.errors, message));
    CHECK(std::ranges::count(outcome.errors, '\n') == 1);
    CHECK(outcome.out.empty());
    CHECK(read_text(out) == "precious");
  }
}

TEST_CASE("a file's name is never read by a shell or as an option") {
  const ScratchFolder scratch;
  const std::string file = scratch.write("-a b;$(touch x)'.c", "int f(int x) { return x + 1; }");
  CHECK(has(whittle({"run", file, "-t", "rv32im", "--args", "41"}).out, "a0 = 42 (0x2a)"));
}

TEST_CASE("run traces each stall with its cause") {
  const ScratchFolder scratch;
  const std::string file = scratch.write("f.s",
                                         ".set noreorder\nf: la $t0, seven; lw $t0, ($t0); mul $v0, $a0, $t0; bnel "
                                         "$v0, $v0, f; nop; jr $ra; move $v1, $zero\n.data\nseven: .word 7");
  CHECK(whittle({"run", file, "-t", "pic32", "--args", "0x6", "--trace"}).out ==
        "  cycle  address   instruction\n"
        "      0  00010000  lui $t0, %hi(seven)\n"
        "      1  00010004  addiu $t0, $t0, %lo(seven)\n"
        "      2  00010008  lw $t0, 0($t0)\n"
        "      4  0001000c  mul $v0, $a0, $t0             stalled 1 waiting for t0; stalls the next by 1 "
        "(multiply_to_register)\n"
        "      7  00010010  bnel $v0, $v0, f              stalled 1 waiting for v0\n"
        "      8  00010014  nop                           annulled\n"
        "      9  00010018  jr $ra\n"
        "     10  0001001c  move $v1, $zero\n"
        "v0 = 42 (0x2a)\nv1 = 0 (0x0)\n7 instructions, 11 cycles as modelled for m4k\n"
        "1 of those cycles are spent in empty or annulled delay slots\n");
}

TEST_CASE("run links its inputs, passes arguments on the stack, and stops") {
  const ScratchFolder scratch;
  const std::string sum = scratch.write("sum.c",
                                        "extern const char text[]; int fact(int); int sum(int a, int b, int c, int d, "
                                        "int e) { return fact(e) + a + text[b]; }");
  const std::string rest =
      scratch.write("rest.c",
                    "const char text[] = \"\\tA\"; int fact(int n) { return n < 2 ? 1 : n * fact(n - 1); } int "
                    "ratio(int a, int b) { return a / b; } void spin(void) { for (;;) {} }");
  CHECK(has(whittle({"run", sum, rest, "-t", "pic32", "-f", "sum", "--args", "1000,1,0,0,5"}).out, "v0 = 1185 "));
  const std::string small = scratch.write(
      "small.c", "int big[20000], n = 5; static int m; int f(int a) { m += a; big[a] = 1; return n + m; }");
  CHECK(has(whittle({"run", small, "-t", "pic32", "--args", "3", "--", "-G8"}).out, "v0 = 8 "));
  CHECK(
      has(whittle({"run", rest, "-t", "pic32", "-f", "ratio", "--args", "1,0"}).out, "trapped at 'teq $a1, $zero, 7'"));
  CHECK(has(whittle({"run", rest, "-t", "pic32", "-f", "spin", "--effort", "1"}).out, "reached its limit"));
}

TEST_CASE("a bounded search says what it exhausted") {
  const Outcome outcome = whittle({"search", "-t", "rv32im", "-e", kNoShortForm, "--goal", "length", "--max-length",
                                   "4", "--use", "add,xor,slli", "--constants=-2,1,30"});
  CHECK(outcome.status == 0);
  CHECK(has(outcome.out,
            "no sequence of length 4 or less, return and copies aside, from slli,add,xor and the constants -2,1,30"));
  CHECK_FALSE(has(outcome.out, "budget"));
}

TEST_CASE("a search lists the ties on request") {
  const Outcome ties = whittle({"search", "-t", "rv32im", "-e", "x + y + z", "--all", "--max-length", "2"});
  CHECK(has(ties.out, "ties, all proved"));
}

TEST_CASE("one effort gives one output at any number of threads") {
  const ScratchFolder scratch;
  const std::string file = scratch.write(
      "f.c",
      "int f(int x, int y) { return x < y ? 3 * x : x ^ y; } unsigned g(unsigned x) { return x * 100 >> 4 & 255; }");
  const auto output = [&](const std::string& threads) {
    return whittle({"opt", file, "-t", "pic32", "--effort", "300", "-j", threads, "--json", "-"}).out;
  };
  const std::string alone = output("1");
  CHECK(has(alone, "\"format\": 1"));
  CHECK(has(alone, "\"cut_short\": true"));
  CHECK(output("2") == alone);
  CHECK(output("7") == alone);
}

TEST_CASE("a long search shows progress on a terminal, and ends when its time does") {
  std::ostringstream out;
  std::ostringstream terminal;
  const Words words{"search", "-t", "rv32im", "-e", kNoShortForm, "--time", "2"};
  CHECK(cli::run(words, {.out = out, .errors = terminal, .shows_progress = true}) == 0);
  CHECK(has(terminal.str(), "\rf: searching length "));
  CHECK(has(out.str(), "The budget ended the search"));
}

TEST_CASE("an interruption writes the best so far") {
  const ScratchFolder scratch;
  const std::string file = scratch.write("f.s",
                                         "f: addi a0, a0, 1; addi a0, a0, 1; mul a0, a0, a1; mulh a0, a0, a2; xor a0, "
                                         "a0, a3; mul a0, a0, a0; mulhu a0, a0, a1; sub a0, a0, a2; ret");
  const Finished run =
      run_program({"timeout", "--foreground", "--preserve-status", "-s", "INT", "3", program_folder() / "whittle",
                   "opt", file, "-t", "rv32im", "--time", "1000", "-o", scratch / "out.s"});
  CHECK(run.status == 0);
  CHECK(has(read_text(scratch / "out.s"), "addi\ta0, a0, 2"));
}

TEST_CASE("isa lists and shows the specs") {
  CHECK(has(whittle({"isa", "list"}).out, "hazard3"));
  const std::string shown = whittle({"isa", "show", "pic32", "mul"}).out;
  CHECK(has(shown, "011100 s:5 t:5 d:5 00000 000010"));
  CHECK(has(shown, "PIC32 Family Reference Manual"));
}

}  // namespace whittle::test
