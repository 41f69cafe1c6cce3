#include "asm/read/expansion.hpp"

#include "asm/write/rewrite.hpp"
#include "common/test.hpp"
#include "common/tools.hpp"
#include "isa/encoding.hpp"
#include "isa/syntax.hpp"

namespace whittle::test {
namespace {

/// The bytes of the instructions of `f`, which name no symbols.
std::string bytes_of(const assembly::Module& module) {
  std::string bytes;
  REQUIRE(module.find("f") != nullptr);
  CHECK((module.find("f")->obstacle + module.find("f")->unreadable).empty());
  for (const ir::Instruction& step : module.find("f")->insns) {
    const term::Bits bits = isa::encode(step.instruction, 0).value_or(0);
    for (unsigned i = 0; i < step.bytes(); ++i) bytes += static_cast<char>(bits >> (8 * i));
  }
  return bytes;
}

std::string error_from(const std::string& text) try {
  return module_of(target("rv32im"), text)->source.doubt;
} catch (const InputError& error) {
  return fmt::format("error: {}", error.what());
}

}  // namespace

TEST_CASE("expansions give what the assembler gives") {
  const auto [name, text] = GENERATE(table<std::string, std::string>({
      {"rv32im",
       ".macro inc r, by=1\naddi \\r, \\r, \\by\n.endm\nf: inc a0; INC a1 2; inc by=3, r=a2; inc a3, 1 + 3; inc a4,"},
      {"rv32im", ".macro op name, rest:vararg; \\name\\()i \\rest; .endm; f: op add, a0, a1, 5; op \"xor\" a0, a1, 6"},
      {"rv32im", ".macro down n\n.if \\n == 0\n.exitm\n.endif\nli a0, \\n\ndown \"(\\n - 1)\"\n.endm\nf: down 4; nop"},
      {"rv32im", ".macro m\nli a0, \\@\n.endm\nf: m; m\n.purgem m\n.macro m\nli a1, \\@\n.endm\nm"},
      {"rv32im", ".macro outer n\n.macro inner\nli a0, \\n\n.endm\n.endm\nouter 7\nf: inner"},
      {"rv32im", "f: i = 0\n.rept 100\nli a0, i * i\ni = i + 1 & 31\n.endr\n.rept 0\nbad\n.endr"},
      {"rv32im",
       "f: .irp r, a0, a1 a2\n.irpc n, 123\naddi \\r, \\r, \\n\n.endr\n.endr\n.irp none\nli a0, 1\\none\n.endr"},
      {"rv32im",
       ".equ N, 2\nf: .if N > 2 || N < 0; li a0, 1; .elseif N >= 2 && !0; li a0, 2; .else; li a0, 3; .endif\n"
       ".ifdef N; li a1, (N != 2) - (N <> 3); .endif; .ifndef M; .if 0; bad; .else; li a1, 5; .endif; .endif\n"
       ".ifc a,a; li a2, 1; .endif; .ifnc a,b; li a2, 2; .endif; .ifb; li a2, 3; .endif; .ifle N - 2; li a2, 4; "
       ".endif\n"
       ".ifeqs \"x\", \"y\"; bad; .endif; .if . - f > 1000; .error \"long\"; .endif"},
      {"arm9", "count .req r4\nf: add count, COUNT, #1\n.unreq count\ncount .req r5\nldmia sp!, {r0, count}"},
      {"arm9", ".macro pair op, cond @ a comment\n\\op\\cond r0, #\\@ @ another\n.endm\nf: pair mov, eq; pair cmp"},
      {"pic32",
       ".set noreorder\nsum = $8\n.macro twice r\naddu \\r, \\r, \\r\n.endm\nf: twice sum; twice $9; twice $2; twice "
       "$3"},
  }));
  INFO(text);
  const ScratchFolder scratch;
  const std::string ours = bytes_of(*module_of(target(name), text));
  CHECK(ours == assemble(target(name), text + '\n', 0x10000, scratch / "program"));
}

TEST_CASE("new code is assembled only with the symbols that it was made for") {
  const isa::Target& machine = target("rv32im");
  const ScratchFolder scratch;
  const std::string input = scratch.write(
      "a.s",
      function_text(machine, ".ifdef FAST; li t0, FAST; .else; li t0, 1; .endif; mv t1, t0; add a0, a0, t1; ret"));
  const std::vector<std::string> choices{"-w", "-Wa,--defsym,FAST=3", "-Wa,--defsym,FAST=4"};
  for (const std::string& given : choices) {
    REQUIRE(whittle({"opt", input, "-t", "rv32im", "--effort", "20", "-o", scratch / "b.s", "--", given}).status == 0);
    for (const std::string& later : choices) {
      INFO(given << " and then " << later);
      const Finished run =
          run_program({machine.tools.compiler[0], later, "-c", scratch / "b.s", "-o", scratch / "b.o"});
      CHECK((run.status == 0) == (later == given));
    }
  }
}

TEST_CASE("included files are found, and their code keeps its text") {
  const ScratchFolder scratch;
  const std::filesystem::path included = scratch.write("body.inc", ".ifdef FAST\nli a0, FAST\n.endif\n");
  const std::string text = "f: nop\n.include \"body.inc\"\nret\n";
  const auto module =
      assembly::read_module(target("rv32im"), "test.s", text,
                            assembly::Reading{.include_folders = {included.parent_path()}, .symbols = {{"FAST", "3"}}});
  ir::Function function = *module->find("f");
  CHECK(ir::listing(function) == std::vector<std::string>{"nop", "li a0, 3", "ret"});
  CHECK(module->source.included == std::vector<std::string>{included});
  CHECK(assembly::read_again(*module, text)->find("f")->insns.size() == 3);

  function.insns.insert(function.insns.begin() + 2, function.insns[0]);
  CHECK(assembly::rewrite(*module, {&function, 1}).ends_with(".endif\nf: nop\n.include \"body.inc\"\n\tnop\nret\n"));
  function.insns.erase(function.insns.begin() + 1);
  CHECK_THROWS_AS(assembly::check_writable(*module, function), Unsupported);
}

TEST_CASE("what cannot be expanded stands in the way of every function") {
  const auto [text, reason] = GENERATE(table<std::string, std::string>({
      {".include \"absent.inc\"", "'absent.inc' is not found"},
      {".if g - f; nop; .endif", "cannot work out '.if g - f'"},
      {".altmacro", "does not follow '.altmacro'"},
      {".text 1", "does not follow '.text 1'"},
  }));
  const auto module = module_of(target("rv32im"), "f: ret\n" + text);
  CHECK(has(module->find("f")->obstacle, "test.s:2: "));
  CHECK(has(module->find("f")->obstacle, reason));
}

TEST_CASE("expansion is refused beyond its limits, and where it is malformed") {
  const ScratchFolder scratch;
  const std::string self = scratch / "self.inc";
  scratch.write("self.inc", ".include \"" + self + '"');
  std::string nested;
  for (size_t i = 0; i <= assembly::kMaxNesting; ++i) nested += ".if 1\n";
  const auto [text, message] = GENERATE(table<std::string, std::string>({
      {".macro m; m; .endm; m", "deeper than the limit of 100"},
      {".rept 1000000000; nop; .endr", "larger than the limit"},
      {".rept 1000; .rept 1000; .endr; .endr", "larger than the limit"},
      {".macro m a; m \\a\\a; .endm; m x", "larger than the limit"},
      {".macro m; nop", "'.macro' is not closed"},
      {".endr", "'.endr' closes nothing"},
      {".macro m a:req; .endm; m", "needs a value for 'a'"},
  }));
  CHECK(has(error_from(text), "error: test.s:1: "));
  CHECK(has(error_from(text), message));
  CHECK(has(error_from(".include \"" + self + '"'), "deeper than the limit"));
  CHECK(has(error_from(nested), "deeper than the limit"));
}

TEST_CASE("what no assembler takes is left out of the text") {
  const auto module = module_of(target("rv32im"),
                                "\xEF\xBB\xBF"
                                "f: LUI A0, %HI(x) # one\r\tret\r");
  CHECK(module->find("f")->insns.at(0).instruction == isa::parse_one(*module->target.isa, "lui a0, %hi(x)"));
  CHECK(assembly::rewrite(*module, {}) == "f: LUI A0, %HI(x) # one\n\tret\n");
}

}  // namespace whittle::test
