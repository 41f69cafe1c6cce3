#include "report/quality.hpp"

#include "common/jobs.hpp"
#include "common/tools.hpp"
#include "report/alignment.hpp"
#include "report/records.hpp"
#include "support/text.hpp"

namespace whittle::test {
namespace {

TEST_CASE("the distance from the best counts all compilers, but only comparable code") {
  store::Function calling = function_of("g", "call h");
  calling.original.callees = {"h"};
  const report::Study study(
      {.results = {result_of("one", {function_of("f", "a;b;c;d", "a;b;c"), function_of("g", "a;b")}),
                   result_of("two", {function_of("f", "a;b", "a"), calling})}});
  CHECK(study.entries[0].best == 4);
  CHECK(study.entries[0].best_entry == 2);
  CHECK(study.entries[1].best == 8);
  CHECK(std::abs(study.setups[0].gap - 1) < 1e-9);
  CHECK(std::abs(study.setups[0].saving - (1 - std::sqrt(0.75))) < 1e-9);
  CHECK(study.setups[0].at_best == 1);
}

TEST_CASE("misses are grouped whatever their registers and places, and their costs add up") {
  const report::Study study(
      {.results = {
           result_of("cc", {function_of("f", "mv a, b;x;y;z;w;sll;or;ret", "x;y;z;w;ins;ret"),
                            function_of("g", "y;mv c, d;mv e, f;x;ret", "x;y;ret"), function_of("h", "x;ret")})}});
  const std::vector<report::Miss> misses = report::find_misses(study);
  REQUIRE(misses.size() == 2);
  CHECK(misses[0].title == "needless register copy");
  CHECK(misses[0].cost == 12);
  CHECK(misses[0].cases[0].entry == 1);
  CHECK(misses[1].title == "missed instruction: ins");
  CHECK(misses[1].cases[0].got() == "or sll");
  CHECK(misses[1].cost == 4);
}

TEST_CASE("a comparison tells what was won, lost, came and went") {
  const report::Study before({.results = {result_of("cc-1", {function_of("won", "a;b"), function_of("lost", "a"),
                                                             function_of("went", "a")})}});
  store::Result newer =
      result_of("cc-2", {function_of("won", "a"), function_of("lost", "a;b;c"), function_of("came", "a")});
  newer.effort = 6;
  const report::Study after({.results = {newer}});
  const report::Comparison comparison = report::compare(before, after, {.mean = 22});
  REQUIRE(comparison.changes.size() == 4);
  for (const report::Comparison::Change& change : comparison.changes)
    CHECK(change.kind() == change.entry().function->name);
  CHECK(std::abs(comparison.pairs.at(0).growth - (std::sqrt(1.5) - 1)) < 1e-9);
  CHECK(comparison.breaches.size() == 1);
  CHECK(report::compare(before, after, {.mean = 23}).breaches.empty());
  CHECK(report::compare(before, after, {.mean = 23, .function = 199}).breaches.size() == 1);
  CHECK(has(comparison.warnings.at(0), "the effort differs: 5 before, 6 now"));
  CHECK(report::compare(after, after, {}).warnings.empty());
}

TEST_CASE("report --against exits with 1 past its threshold, or if an input now fails") {
  const JobFolder folder("inputs = ['*.s']\ntargets = ['rv32im']\ngoals = ['length']\nmeasure_only = true");
  folder.write_assembly_files(2);
  folder.units_run({"--store", folder / "old.db"});
  const auto status = [&](const std::string& threshold) {
    folder.units_run();
    return whittle({"report", folder / "job.db", "--against", folder / "old.db", "--threshold", threshold, "-o",
                    folder / "page.html"})
        .status;
  };
  CHECK(status("0") == 0);
  folder.write("f0.s", "f0: neg a0, a0\nret\n");
  CHECK(status("41") == 1);
  CHECK(status("42") == 0);
  CHECK(status("nan") == 2);
  folder.write("f0.s", std::string(1, '\0'));
  CHECK(status("42") == 1);
  CHECK(whittle({"report", folder / "job.db", "--format", "csv", "-o", folder / "job.db"}).status == 2);
  CHECK(whittle({"report", folder / "absent.db", "--format", "csv"}).status == 2);
}

TEST_CASE("stalls are explained, and empty slots and veneers counted") {
  const JobFolder folder(fmt::format(R"(
measure_only = true
[[group]]
inputs = ["load.s"]
targets = ["pic32"]
[[group]]
inputs = ['{}']
targets = ["arm7-thumb"]
)",
                                     source_path("tests/data/interwork.[cs]")));
  folder.write("load.s", function_text(target("pic32"), "lw $v0, 0($a0)\naddiu $v0, $v0, 1\njr $ra\nnop"));
  folder.units_run();
  const nlohmann::json report = folder.report();
  const nlohmann::json notes = entry_in(report["functions"], {{"name", "f"}})["original"]["notes"];
  CHECK(has(entry_in(notes, {{"line", 1}, {"cycles", 2}})["note"].get<std::string>(), "v0 after lw"));
  CHECK(entry_in(notes, {{"line", 3}})["note"] == "empty delay slot");
  CHECK(entry_in(report["setups"], {{"target", "pic32"}})["empty_slots"] == 1);
  for (const char* const compiler : {"gcc", ""})
    CHECK(entry_in(report["setups"], {{"target", "arm7-thumb"}, {"compiler", compiler}})["veneers"] == 1);
}

TEST_CASE("a miss is named by what its instructions do") {
  const JobFolder folder("inputs = ['k.s']\ntargets = ['pic32']\neffort = 40\nlive_out = ['v0']\nmemory = 'plain'");
  const std::map<std::string, std::string> bodies{
      {"needless register copy", "move $v1, $a0\njr $ra\nnor $v0, $v1, $a1"},
      {"empty delay slot or needless nop", "nor $v0, $a0, $a1\njr $ra\nnop"},
      {"a constant is built that is not needed", "li $v1, 5\njr $ra\naddu $v0, $a0, $v1"},
      {"needless saves, spills or stack frame",
       "addiu $sp, $sp, -8\nsw $a0, 0($sp)\nlw $v0, 0($sp)\njr $ra\naddiu $sp, $sp, 8"},
      {"a division needs no divider", "li $v1, 8\ndivu $0, $a0, $v1\njr $ra\nmflo $v0"}};
  for (const auto& [title, body] : bodies) {
    folder.write("k.s", function_text(target("pic32"), body));
    folder.units_run();
    CHECK(folder.report()["misses"].at(0)["title"] == title);
  }
}

TEST_CASE("names and source stay text in every form") {
  store::Result result = result_of(kHostile, {function_of(kHostile, std::string(kHostile) + ";b", "b")});
  result.name.input = result.name.target = result.message = result.core = kHostile;
  result.source = fmt::format("<!-- ``` \xff /* page.js */ {}", kHostile);
  const report::Study study({.results = {result}});
  const report::Quality quality{.study = study, .misses = report::find_misses(study)};

  CHECK(has(report::quality_csv(quality), "\r\n\"'=1+1\"\"</script>"));
  CHECK(has(report::quality_csv(quality), ",\"'-O2\","));
  CHECK(has(report::quality_markdown(quality), R"(&lt;img src=x onerror="document.title='hacked'">\|\* )"));
  CHECK(!has(report::quality_markdown(quality), "<"));
  CHECK(!has(report::quality_text(quality), "\x1b"));
  CHECK(nlohmann::json::parse(report::quality_json(quality))["functions"][0]["name"] == kHostile);
}

TEST_CASE("a rewrite that measures slower is no better version") {
  store::Function function = function_of("f", "a;b", "a");
  function.original.measured = {.calls = 1, .cycles = 10, .data = "d", .results = "r"};
  function.best.measured = function.original.measured;
  function.best.measured.cycles = GENERATE(9, 11);
  store::Result result = result_of("cc", {function});
  result.name.goal = "speed";
  const report::Study study({.results = {result}});
  const bool is_faster = function.best.measured.cycles < 10;
  CHECK(study.setups[0].changed == (is_faster ? 1U : 0U));
  CHECK(study.entries[0].improved == (is_faster ? 9 : 10));
  CHECK(report::find_misses(study).size() == (is_faster ? 1 : 0));
  CHECK(has(study.entries[0].function->reason, "measures slower: 11 cycles against 10") == !is_faster);
}

TEST_CASE("a setup whose units failed has no score") {
  const JobFolder folder(
      "inputs = ['k.c']\ntargets = ['rv32im']\nflags = ['-O2', '-O2 -DBROKEN']\nmeasure_only = true");
  folder.write("k.c", "#ifdef BROKEN\n#error no\n#endif\nint f(int x) { return x; }");
  folder.units_run();
  const nlohmann::json setups = folder.report()["setups"];
  CHECK(entry_in(setups, {{"failed", 0}})["gap"] == 0);
  CHECK(entry_in(setups, {{"failed", 1}})["gap"].is_null());
  CHECK(has(whittle({"report", folder / "job.db", "--format", "text"}).out, "no score"));
}

TEST_CASE("a function's size includes the read-only data that only it needs") {
  const JobFolder folder(fmt::format(
      "inputs = ['k.c']\ntargets = ['{}']\ncompilers = ['gcc', 'clang']\ngoals = ['size']\nmeasure_only = true",
      GENERATE("rv32imac", "cortex-m4", "pic32")));
  folder.write("k.c", R"(
    static const char own[256] = {1, 2, 3}, shared[64] = {4, 5};
    const char public[32] = {6, 7};
    static const char *const words[2] = {"one", "three"};
    char with_table(unsigned char i) { return own[i]; }
    char first(int i) { return shared[i]; }
    char second(int i) { return shared[i] + 1; }
    char with_public(int i) { return public[i]; }
    const char *with_words(int i) { return words[i]; })");
  folder.units_run();
  const nlohmann::json functions = folder.report()["functions"];
  for (const char* const compiler : {"gcc", "clang"}) {
    CAPTURE(compiler);
    const auto entry = [&](const char* name) { return entry_in(functions, {{"name", name}, {"compiler", compiler}}); };
    CHECK(entry("with_table")["original"]["data_bytes"] == 256);
    CHECK(entry("with_table")["cost"] > 256);
    CHECK(entry("with_words")["original"]["data_bytes"] >= 8 + 4 + 6);
    for (const char* const name : {"first", "second", "with_public"}) CHECK(entry(name)["original"]["data_bytes"] == 0);
  }
}

TEST_CASE("listings and counts include the instructions that are not known") {
  const JobFolder folder("inputs = ['k.s']\ntargets = ['esp32']\nmeasure_only = true");
  // The second might jump, so the function cannot be read past it.
  const std::string unknown = GENERATE("rfr a2, f0", "rfzz 1");
  folder.write("k.s", function_text(target("esp32"), "entry a1, 32\n" + unknown + "\naddi a2, a2, 100\nretw"));
  folder.units_run();
  const nlohmann::json code = folder.report()["functions"].at(0)["original"];
  CHECK(code["code"].at(1) == unknown);
  CHECK(code["instructions"] == 4);
  CHECK(code["bytes"] == 11);
}

TEST_CASE("each command that is shown runs as it stands") {
  const JobFolder folder(R"(inputs = ["it's.c"]
targets = ["esp32", "pic32"]
common_flags = "'-DSUM=x + 1'"
measure_only = true)");
  const std::string source = folder.write("it's.c", "int plus_one(int x) { return SUM; }");
  folder.units_run();
  const auto assembly_by = [&](const std::string& command) {
    return must_run({"env", "-C", folder / "", "sh", "-c", command});
  };
  const nlohmann::json report = folder.report();
  for (const nlohmann::json& function : report["functions"]) CHECK(has(assembly_by(function["command"]), "plus_one:"));
  for (const Command& input : {Command{source, "--", "-DSUM=x + 1"}, Command{"-e", "x ^ 'a'"}}) {
    const Outcome outcome =
        whittle(joined({{input[0] == "-e" ? "search" : "opt", "-t", "esp32", "--effort", "1", "--json", "-"}, input}));
    CHECK(has(assembly_by(nlohmann::json::parse(outcome.out)["files"][0]["compiler"]), "retw"));
  }
}

TEST_CASE("a listing marks what changes, and of a long function shows only that") {
  std::vector<std::string> old_lines{"add a0, a1, a2", "sll a0, a0, 1", "ret"};
  std::vector<std::string> new_lines{"add a0, a3, a2", "ret"};
  using Rows = std::vector<std::vector<std::string>>;
  CHECK(report::side_by_side(old_lines, new_lines) == Rows{{"add a0, a1, a2", "|", "add a0, a3, a2", "a1 -> a3"},
                                                           {"sll a0, a0, 1", "<", "", ""},
                                                           {"ret", "", "ret", ""}});
  for (std::vector<std::string>* lines : {&old_lines, &new_lines}) lines->insert(lines->begin(), 100, "nop");
  const Rows rows = report::side_by_side(old_lines, new_lines);
  CHECK(rows.size() == 6);
  CHECK(rows[0][0] == "... 98 lines stay");
}

}  // namespace
}  // namespace whittle::test
