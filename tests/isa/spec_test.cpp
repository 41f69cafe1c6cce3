#include "common/test.hpp"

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
      {R"(alias "twice {d:y}" = "add {d}, {d}, {d}")", "unknown operand type 'y'; did you mean 'x'?"},
      {R"(alias "twice {d:x}" = "ad {d}, {d}, {d}")", "'twice d' cannot be used"},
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
