#include <toml++/toml.h>

#include "common/test.hpp"

namespace whittle::test {
namespace {

Outcome verify_bodies(const std::string& target_name, const std::string& a, const std::string& b,
                      std::vector<std::string> options = {}) {
  const ScratchFolder scratch;
  const isa::Target& machine = target(target_name);
  options.insert(options.begin(), {"verify", scratch.write("a.s", function_text(machine, a)),
                                   scratch.write("b.s", function_text(machine, b)), "-t", target_name});
  return whittle(options);
}

}  // namespace

TEST_CASE("each pair gets its verdict") {
  const toml::table file = toml::parse_file(source_path(GENERATE("tests/data/pairs.toml", "tests/data/pairs64.toml")));
  REQUIRE(file["pair"].as_array()->size() > 70);
  for (const toml::node& node : *file["pair"].as_array()) {
    const auto field = [&](std::string_view key) { return node.at_path(key).value_or(std::string()); };
    const bool is_hard = node.at_path("hard").value_or(false);
    const std::string live_out = field("live_out").empty() ? "none" : field("live_out");
    const std::string effort = std::to_string(node.at_path("effort").value_or(is_hard ? 100 : 30'000));
    const Outcome outcome = verify_bodies(field("target"), field("a"), field("b"),
                                          {"--live-out", live_out, "--memory", field("memory"), "--effort", effort});
    INFO(field("name") << ": " << field("why") << "\n" << outcome.out << outcome.errors);
    CHECK((outcome.status == (field("verdict") == "equal" ? 0 : 1) || (is_hard && outcome.status == 3)));
  }
}

TEST_CASE("a refutation gives the input and both results") {
  const Outcome outcome =
      verify_bodies("rv32im", "li a1, 145249; divu a0, a0, a1; ret",
                    "li a1, 0xe7035f25; mulhu a0, a0, a1; srli a0, a0, 17; ret", {"--live-out", "a0"});
  CHECK(outcome.status == 1);
  CHECK(outcome.out ==
        "f: refuted\n  input: a0 = 0xfffe7ae0\n  a0: A gives 0x7380, B gives 0x7381\n  live at a return: a0, and what "
        "the ABI preserves\n");
}

TEST_CASE("running out of budget is no proof") {
  const Outcome outcome = verify_bodies("rv32im", "mulhu a0, a0, a1; snez a0, a0; ret",
                                        "li t0, -1; divu t0, t0, a1; sltu a0, t0, a0; ret", {"--effort", "20"});
  CHECK(outcome.status == 3);
  CHECK(has(outcome.out, "unknown: the budget ran out"));
}

TEST_CASE("what is beyond the analysis is unknown") {
  CHECK(verify_bodies("rv32im", "sub sp, sp, a0; ret", "ret").status == 3);
  CHECK(verify_bodies("rv32im", "addi a0, a0, 1", "addi a0, a0, 1").status == 3);
}

TEST_CASE("a symbol that may be a Thumb function is not taken for a plain address") {
  const auto status = [](const std::string& a, const std::string& b, const std::string& data = "") {
    return verify_bodies("cortex-m4", a + data, b + data, {"--live-out", "r0"}).status;
  };
  const std::string sum = "ldr r0, =g; adds r0, #1; bx lr";
  CHECK(status(sum, "ldr r0, =g+1; bx lr") == 3);
  CHECK(status(sum, "ldr r0, 1f; bx lr; .align 2; 1: .word g+1") == 3);
  CHECK(status(sum, "movw r0, #:lower16:g+1; movt r0, #:upper16:g+1; bx lr") == 3);
  CHECK(status("ldr r0, =f; bx lr", "adr.w r0, f; bx lr") == 3);
  CHECK(status("ldr r0, =g+1; bx lr", "movw r0, #:lower16:g+1; movt r0, #:upper16:g+1; bx lr") == 0);
  CHECK(status("ldr r0, =g; adds r0, #2; bx lr", "ldr r0, =g+2; bx lr") == 0);
  CHECK(status(sum, "ldr r0, =g+1; bx lr", "; .pushsection .data; g: .word 1; .popsection") == 0);
}

TEST_CASE("which registers are live at a return") {
  const auto status = [](const std::string& scratch, const std::vector<std::string>& options) {
    return verify_bodies("rv32im", "addi a0, a0, 2; ret", fmt::format("addi {0}, a0, 1; addi a0, {0}, 1; ret", scratch),
                         options)
        .status;
  };
  CHECK(status("t3", {}) == 0);
  CHECK(status("a1", {}) == 1);
  CHECK(status("a1", {"--live-out", "x10"}) == 0);
  CHECK(status("s3", {"--live-out", "a0"}) == 1);
  CHECK(status("tp", {"--live-out", "none"}) == 1);
  CHECK(status("t3", {"--reserve", "t3"}) == 1);
  CHECK(status("t3", {"--", "-ffixed-t3"}) == 1);
}

TEST_CASE("everything is live at an exception return and at a jump through a register") {
  for (const std::string exit : {"mret", "jr a5"}) {
    CHECK(verify_bodies("rv32im", "addi a0, a0, 2; " + exit, "addi t3, a0, 1; addi a0, t3, 1; " + exit).status == 1);
    CHECK(verify_bodies("rv32im", "addi a0, a0, 2; " + exit, "addi a0, a0, 1; addi a0, a0, 1; " + exit).status == 0);
  }
}

TEST_CASE("calls keep their order, arguments and memory") {
  const auto status = [](const std::string& a, const std::string& b, const std::string& memory = "strict") {
    const auto framed = [](const std::string& body) {
      return "addi sp, sp, -16; sw ra, 12(sp); " + body + "; lw ra, 12(sp); addi sp, sp, 16; ret";
    };
    return verify_bodies("rv32im", framed(a), framed(b), {"--memory", memory}).status;
  };
  CHECK(status("li t0, 4; mul a0, a0, t0; call g", "slli a0, a0, 2; call g") == 0);
  CHECK(status("call g; call h", "call h; call g") == 1);
  CHECK(status("call g; call g", "call g") == 1);
  CHECK(status("li a7, 1; call g", "call g") == 1);
  CHECK(status("sw a1, 0(s0); call g", "call g; sw a1, 0(s0)", "plain") == 1);
  CHECK(status("call g; mv a0, s0", "mv t0, s0; call g; mv a0, t0") == 1);
  CHECK(status("sw a0, 0(sp); mv a0, sp; call g", "mv a0, sp; call g") == 1);
}

TEST_CASE("an assumption narrows the states that count") {
  const auto status = [](const std::vector<std::string>& options) {
    return verify_bodies("pic32", "jr $ra; sra $v0, $a0, 1", "jr $ra; srl $v0, $a0, 1", options).status;
  };
  CHECK(status({}) == 1);
  CHECK(status({"--assume", "a0 >= 0"}) == 0);
  CHECK(status({"--assume", "unsigned($a0) < 0x80000001"}) == 1);
  CHECK(status({"--assume", "a0 > 0 && a0 < 0"}) == 2);
}

TEST_CASE("byte order decides what a narrow load sees") {
  for (const std::string name : {"pic32", "m4k-be"}) {
    const Outcome outcome = verify_bodies(name, "lw $v0, 0($a0); jr $ra; andi $v0, $v0, 255", "jr $ra; lbu $v0, 3($a0)",
                                          {"--memory", "plain"});
    CHECK(outcome.status == (name == "pic32" ? 1 : 0));
  }
}

}  // namespace whittle::test
