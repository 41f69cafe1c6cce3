// Runs each pass alone on the cases in tests/data/passes/NAME.txt. A case looks like this:
//
//     # What it shows
//     $ -t rv32im --goal size
//         the body of a function
//     =>
//         what the pass makes of it, or "unchanged"

#include "opt/passes/passes.hpp"

#include "common/optimized.hpp"
#include "support/text.hpp"

namespace whittle::test {
namespace {

struct PassCase {
  std::string title;
  std::vector<std::string> options{};
  std::string input{};
  std::vector<std::string> expected{};
};

std::vector<PassCase> cases_of(const std::string& pass) {
  std::vector<PassCase> cases;
  bool is_output = false;
  for (const std::string& line : split(read_text(source_path("tests/data/passes/" + pass + ".txt")), "\n")) {
    if (line.starts_with('#')) {
      cases.push_back({.title = line});
      is_output = false;
    } else if (line.starts_with('$')) {
      cases.back().options = split(line.substr(1), " ");
    } else if (line == "=>") {
      is_output = true;
    } else if (is_output) {
      cases.back().expected.emplace_back(trim(line));
    } else {
      cases.back().input += line + '\n';
    }
  }
  return cases;
}

}  // namespace

TEST_CASE("each pass turns its inputs into the expected code") {
  const std::string pass = GENERATE(from_range(opt::pass_names()));
  size_t changes = 0;
  for (const auto& [title, options, input, expected] : cases_of(pass)) {
    INFO(pass << ' ' << title);
    REQUIRE(options.at(0) == "-t");
    std::vector<std::string> more(options.begin() + 2, options.end());
    more.insert(more.end(), {"--passes", pass});
    const std::string code = optimize(options[1], "f.s", function_text(target(options[1]), input), more).code();
    CHECK(code == fmt::to_string(fmt::join(expected, "; ")));
    changes += code == "unchanged" ? 0 : 1;
  }
  CHECK(changes > 0);
}

TEST_CASE("no pass proposes what a barrier's view of the frame forbids") {
  const ScratchFolder scratch;
  const std::string file = scratch.write("f.s",
                                         "f: addi sp, sp, -16; sw a1, 8(sp); 1: fence; lw t0, 8(sp); sw t0, 0(a0)\n"
                                         "addi a0, a0, 4; bne a0, a2, 1b; sw a2, 12(sp); lw a0, 12(sp); fence\n"
                                         "addi sp, sp, 16; ret\n");
  const std::string errors =
      whittle({"opt", file, "-t", "rv32im", "--live-out", "a0", "--memory", "plain", "--effort", "5", "--stats"})
          .errors;
  CHECK(std::regex_search(errors, std::regex("\nredundant-values +1 ")));
  CHECK_FALSE(has(errors, "unproved"));
}

TEST_CASE("the statistics and the trace show what a pass did") {
  const ScratchFolder scratch;
  const std::string file = scratch.write("f.s", "f: addi a2, a1, 8; lw a0, 4(a2); li a2, 1; sw a2, 0(a0); ret\n");
  const auto errors_of = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {"opt", file, "-t", "rv32im", "--live-out", "a0", "--effort", "5"});
    return whittle(words).errors;
  };
  CHECK(std::regex_search(errors_of({"--stats"}), std::regex("\ncopy-propagation +1 +1 +4 +1.0 ")));
  CHECK(errors_of({"--print-after", "copy-propagation"}) ==
        "*** f after copy-propagation\n\tlw a0, 12(a1)\n\tli a2, 1\n\tsw a2, 0(a0)\n\tret\n");
  CHECK_FALSE(has(errors_of({"--stats", "--passes", "no-copy-propagation"}), "copy-propagation"));
  CHECK(has(errors_of({"--passes", "copy-propagaton"}), "copy-propagation"));
}

}  // namespace whittle::test
