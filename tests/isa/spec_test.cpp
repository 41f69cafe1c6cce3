#include <absl/strings/str_replace.h>

#include "common/test.hpp"
#include "isa/catalog.hpp"

namespace whittle::test {
namespace {

/// What `isa check` says about an addition to rv32.
Outcome check_addition(const std::string& declarations) {
  const ScratchFolder scratch;
  return whittle({"isa", "check", scratch.write("more.isa", "format 1\nextend rv32\n" + declarations)});
}

}  // namespace

TEST_CASE("a fault in a spec is named with its file and line") {
  const std::string start = R"(insn "avg {d:x}, {s:x}, {t:x}" )";
  const std::string encoded = start + "[0000000 t s 000 d 0001011] alu ";
  const auto [declaration, message] = GENERATE_COPY(table<std::string, std::string>({
      {encoded + "{ d := s + t[7:0] }", "a value of 8 bits where 32 are needed"},
      {encoded + "{ d := s + tt }", "unknown name 'tt'; did you mean 't'?"},
      {encoded + "{ d := popcont(s) + t }", "did you mean 'popcount'?"},
      {encoded + "{ d := s + t ", "expected a value, found the end"},
      {encoded + "{ d := s + 0x100000000 + t }", "does not fit in 32 bits"},
      {encoded + "{ d := " + std::string(300, '(') + " }", "nested deeper than the limit"},
      {"define loop(a) = loop(a) " + encoded + "{ d := loop(s) + t }", "helpers call themselves"},
      {start + "[000000 t s 000 d 0001011] alu { d := s + t }", "31 bits, which is not whole bytes"},
      {start + "[000000000000 s 000 d 0001011] alu { d := s + t }", "'t' must stand either in the encoding"},
      {start + "[0000000 t s 000 d 0110011] alu { d := s + t }", "overlaps that of 'add "},
      {start + "[0000000 t s 000 d 0001011] average { d := s + t }", "has no timing for 'avg'"},
      {R"(insn "add {d:x}, {s:x}, {t:x}" [0000000 t s 000 d 0001011] alu { d := s + t })",
       "is read as the 'add d, s, t'"},
      {R"(alias "twice {d:xx}" = "add {d}, {d}, {d}")", "unknown operand type 'xx'; did you mean 'x'?"},
      {R"(alias "twice {d:x}" = "ad {d}, {d}, {d}")", "'twice d' cannot be used"},
      {R"(insn "one {d:x}, {k:u12}" [k 00000 000 d 0001011] alu where k <= 1234 { d := 1 } )"
       R"(insn "two {d:x}, {k:u12}" [k 00000 000 d 0001011] alu where k >= 1234 { d := 2 })",
       "overlaps that of 'one "},
      {R"(insn "half {d:x}" [0000 d 0110011] alu { d := 0 })", "overlaps that of"},
      {R"(choice both { "a" [0]; "b" [0] } insn "do{o:both}" [o 000000000000000000000000 0001011] alu { })",
       "'dob' overlaps that of 'doa'"},
      {encoded + "{ if s { d := t } }", "a value of 32 bits where 1 are needed"},
      {encoded + "{ d := (s + t)[32:1] }", "the value has only 32 bits"},
      {encoded + "{ store(s, t[11:0]); d := 0 }", "12 bits is not whole bytes"},
      {R"(insn "wide {d:x}, {k:u4}" [k[7:0] 000000000000 d 0001011] alu { d := zext(k) })", "'k' has only 4 bits"},
      {encoded + "{ d := zext(names(s, t)) }", "'names' takes a choice and a register"},
      {R"(pooled "lit {d:x}, {v:label}" [00000000000000000000 d 0001011] [v] load { d := v })", "a load from a label"},
      {R"(set move = "copy {0}, {1}")", "'copy {0}, {1}' is no instruction"},
      {R"(set move = "mv {0}, {2}")", "may hold {0} and {1}"},
      {R"(set respell = "(", "x")", "not a regular expression"},
      {R"(elf R_MINE = 200 "%high")", "unknown relocation '%high'"},
      {R"(isnn "x")", "unknown declaration 'isnn'; did you mean 'insn'?"},
  }));
  const Outcome outcome = check_addition(declaration);
  INFO(outcome.errors);
  CHECK(outcome.status == 2);
  CHECK(has(outcome.errors, "more.isa:3: "));
  CHECK(has(outcome.errors, message));
}

TEST_CASE("a fault in a target or a core is named with its file and line") {
  const auto [line, message] = GENERATE(table<std::string, std::string>({
      {R"(byteorder = "big")", "unknown key 'byteorder'; did you mean 'byte_order'?"},
      {R"(core = "hazard4")", "unknown core 'hazard4'; did you mean 'hazard3'?"},
      {R"(core = "m4k")", "core m4k runs mips32, but target mine is rv32"},
      {R"(abi.saved = ["s12"])", "unknown register 's12'"},
      {R"(abi.stack_alignment = "16")", "'stack_alignment' must be a whole number"},
      {R"(abi.helpers.9 = "f")", "'9' is not a number of argument registers, from 0 to 8"},
      {R"(abi.helpers.1 = "[")", "not a regular expression"},
      {R"(abi.return = "nop")", "'return' does not jump"},
      {"description = ", "expected"},
  }));
  const ScratchFolder scratch;
  const std::string file = scratch.write("mine.toml", "format = 1\n[target]\nextends = \"rv32im\"\n" + line + "\n");
  const Outcome outcome = whittle({"isa", "show", "mine", "--spec", file});
  INFO(outcome.errors);
  CHECK(outcome.status == 2);
  CHECK(has(outcome.errors, "mine.toml:4: "));
  CHECK(has(outcome.errors, message));
}

TEST_CASE("a fault in a core's timings is found") {
  const auto [line, message] = GENERATE(table<std::string, std::string>({
      {"timing.other = { issue = 1 }", "core mine has no timing for 'and'"},
      {"timing.alu = { issue = 1, reads_at = { z = 1 } }", "mine.toml:4: unknown register operand 'z'"},
      {R"(timing.alu = { issue = "1 + q" })", "mine.toml:4: unknown name 'q'"},
  }));
  const ScratchFolder scratch;
  const std::string more =
      scratch.write("more.isa", "format 1\nextend toy\ninsn \"wait\" [11111110] slow { barrier }\n");
  const std::string core = scratch.write("mine.toml", "format = 1\n[core]\nisa = \"toy\"\n" + line + "\n");
  const Outcome outcome = whittle({"isa", "check", source_path("tests/data/toy8.isa"),
                                   source_path("tests/data/toy8.toml"), more, core, "--cpu", "mine"});
  INFO(outcome.errors);
  CHECK(outcome.status == 2);
  CHECK(has(outcome.errors, "more.isa:3: core mine has no timing for 'wait'"));
  CHECK(has(outcome.errors, message));
}

TEST_CASE("an instruction can be added to one state of an instruction set") {
  const ScratchFolder scratch;
  const std::string more = scratch.write("more.isa", R"(format 1
      extend arm
      in thumb { insn "cnt {d:low}, {m:low}" [1011 1010 10 m d] alu { d := popcount(m) } })");
  const Outcome outcome = whittle({"isa", "check", "cortex-m0", "--spec", more});
  CHECK(outcome.errors.empty());
  CHECK(has(whittle({"isa", "show", "arm9-thumb", "cnt", "--spec", more}).out, "cnt d, m"));
  CHECK(whittle({"isa", "show", "arm9", "cnt", "--spec", more}).status == 2);
}

TEST_CASE("an instruction set's identity is found without its instructions") {
  const isa::Catalog catalog;
  const isa::Catalog::Identity arm = catalog.identity("arm");
  CHECK(arm.elf_machine == 40);
  REQUIRE(arm.states.size() == 2);
  CHECK(arm.states[1].mapping_symbol == "$t");
  CHECK(catalog.summary("cortex-m0").state == arm.states[1].name);
  CHECK(catalog.identity("rv32").states.empty());
}

TEST_CASE("a spec means the same with any line ending, and with no-break spaces") {
  const auto [from, to] = GENERATE(table<std::string, std::string>({{"\n", "\r\n"}, {"\n", "\r"}, {" ", "\xC2\xA0"}}));
  const auto shown = [](const std::string& file) {
    return whittle({"isa", "show", "toy8", "--spec", file, "--spec", source_path("tests/data/toy8.toml")}).out;
  };
  const std::string original = source_path("tests/data/toy8.isa");
  const ScratchFolder scratch;
  CHECK(has(shown(original), "adc d, s"));
  CHECK(shown(scratch.write("toy8.isa", absl::StrReplaceAll(read_text(original), {{from, to}}))) == shown(original));
}

TEST_CASE("a spec in a later format is refused") {
  const ScratchFolder scratch;
  CHECK(has(whittle({"isa", "check", scratch.write("new.isa", "format 2\nisa new\n")}).errors,
            "format 2 needs a newer whittle"));
  CHECK(has(whittle({"isa", "check", scratch.write("new.toml", "format = 2\n[core]\n")}).errors,
            "format 2 needs a newer whittle"));
}

TEST_CASE("the search uses an instruction that a user adds") {
  const ScratchFolder scratch;
  const std::string spec = scratch.write(
      "more.isa",
      "\xEF\xBB\xBF"
      "format 1\r\nextend rv32\r\n"
      R"(insn "avg {d:x}, {s:x}, {t:x}" [0000000 t s 000 d 0001011] alu { d := (zext(s, 33) + zext(t, 33))[32:1] })");
  const Outcome outcome =
      whittle({"search", "-t", "rv32im", "--spec", spec, "-e", "(x & y) + ((x ^ y) >> 1)", "--effort", "100"});
  INFO(outcome.out << outcome.errors);
  CHECK(has(outcome.out, "avg a0, a"));
}

}  // namespace whittle::test
