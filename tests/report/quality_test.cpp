#include "report/quality.hpp"

#include "common/jobs.hpp"
#include "common/tools.hpp"
#include "report/excerpts.hpp"
#include "support/text.hpp"

namespace whittle::test {
namespace {

constexpr const char* kHostile = "=1+1\"</script><img src=x onerror=\"document.title='hacked'\">|*\x1b";

/// Each instruction takes four bytes and one cycle.
store::Code code_of(const std::string& instructions) {
  store::Code code;
  for (const std::string& text : split(instructions, ";"))
    code.lines.push_back({.text = text,
                          .bytes = 4,
                          .cycles = 1,
                          .role = text.starts_with("mv") ? store::Role::Copy : store::Role::Compute});
  code.cycles = code.instructions = static_cast<int>(code.lines.size());
  code.bytes = 4 * code.instructions;
  return code;
}

store::Function function_of(const std::string& name, const std::string& original, const std::string& best = "") {
  using enum store::Function::Status;
  return {.name = name,
          .status = best.empty() ? Unchanged : Changed,
          .original = code_of(original),
          .best = code_of(best),
          .proved_by = "luck"};
}

store::Result result_of(const std::string& compiler, std::vector<store::Function> functions) {
  return {.name = {.input = "k.c", .target = "toy", .compiler = compiler, .flags = "-O2", .goal = "size"},
          .command = compiler + " -march=toy -O2",
          .compiler_version = compiler + " 1.2.3",
          .whittle = "0.1",
          .effort = 5,
          .functions = std::move(functions)};
}

/// Runs a script at the end of a page in Chromium, and gives the value that it returns.
nlohmann::json in_browser(const std::string& page, const std::string& script) {
  const ScratchFolder scratch;
  const std::string path = scratch.write("page.html", page + fmt::format(R"(<script>
const all = selector => [...document.querySelectorAll(selector)];
const texts = selector => all(selector).map(one => one.textContent);
const set = (selector, key, value, event) => Object.assign(all(selector)[0], {{[key]: value}}).dispatchEvent(new Event(event));
let answer;
try {{ answer = (() => {{ {} }})(); }} catch (error) {{ answer = {{error: error.stack}}; }}
document.documentElement.textContent = '@@' + JSON.stringify(answer).replace(/[<>&\u00a0]/g, c => '\\u00' + c.charCodeAt().toString(16)) + '@@';
</script>)",
                                                                         script));
  const std::string document =
      must_run({"chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
                "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND",
                "--user-data-dir=" + (scratch / "profile").string(), "--dump-dom", "file://" + path});
  const size_t start = document.find("@@") + 2;
  const nlohmann::json answer = nlohmann::json::parse(document.substr(start, document.rfind("@@") - start));
  INFO(answer.dump());
  REQUIRE(!answer.contains("error"));
  return answer;
}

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
  CHECK(misses[1].cases[0].got == "or sll");
  CHECK(misses[1].cost == 4);
}

TEST_CASE("an excerpt holds a function and those that it needs") {
  const report::Excerpts excerpts(R"(#define BRACE { /* }
*/
struct s { int (*f)(void); };
static int helper(void) { return '}'; }
int unrelated(void);
int unrelated(void) { return "{"[0]; } // helper {
static int listed(void) { return 0; }
struct s table = { listed };
/* wanted */ __attribute__((cold)) int wanted(int x) { if (x) { return helper(); } return 0; }
)");
  std::vector<std::string_view> names;
  for (const size_t piece : excerpts.pieces_for("wanted.part.0")) names.push_back(excerpts.pieces()[piece].defines);
  CHECK(names == std::vector<std::string_view>{"wanted", "listed", "helper"});
  CHECK(trim(excerpts.pieces()[excerpts.pieces_for("wanted")[0]].text).starts_with("/* wanted */"));
  CHECK(excerpts.pieces_for("absent").empty());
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

  const nlohmann::json page =
      in_browser(report::quality_page({.study = after, .misses = {}, .against = comparison}), R"(
    all('#change-table .opens')[0].click();
    return {alerts: texts('.alert'), names: texts('#change-table .opens code'), added: texts('#change-table .new span:nth-child(2)')};)");
  CHECK(page["alerts"].size() == 2);
  CHECK(page["names"] == nlohmann::json{"lost", "went", "came", "won"});
  CHECK(page["added"] == nlohmann::json{"b", "c"});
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
  const nlohmann::json page = in_browser(report::quality_page(quality), R"(
    for (const row of all('.opens')) row.click();
    return {images: all('img').length, title: document.title, name: texts('#function-table code')[0], source: texts('.source')[0], bug: texts('.bug')[0]};)");
  CHECK(page["images"] == 0);
  CHECK(page["title"] == "Code quality report");
  CHECK(page["name"] == kHostile);
  CHECK(page["source"].get<std::string>().ends_with(kHostile));
  CHECK(has(page["bug"].get<std::string>(), "````c\n<!-- ```"));
}

TEST_CASE("the page sorts and filters 10,000 functions, and draws only a few") {
  std::vector<store::Function> functions;
  functions.reserve(10'000);
  for (int i = 0; i < 10'000; ++i)
    functions.push_back(function_of(fmt::format("f{}", i), i == 777 ? "a;b;c" : "a;b", i % 7 == 0 ? "a" : ""));
  const report::Study study({.results = {result_of("one", functions), result_of("two", {function_of("f1", "a;b")})}});
  const nlohmann::json page =
      in_browser(report::quality_page({.study = study, .misses = report::find_misses(study)}), R"(
    const names = () => texts('#function-table .opens code');
    const seen = {elements: all('*').length, worst: names()[0], bars: all('#chart .bar').length};
    for (const click of [1, 2]) all('#function-table th button')[0].click();
    seen.last = names()[0];
    all('#function-table .controls button')[1].click();
    seen.next = names()[0];
    set('#function-table input', 'value', 'REWRITTEN f999', 'input');
    seen.filtered = names();
    set('#compiler', 'selectedIndex', 2, 'change');
    seen.chosen = names();
    return seen;)");
  CHECK(page["elements"] < 2000);
  CHECK(page["bars"] == 2);
  CHECK(page["worst"] == "f777");
  CHECK(page["last"] == "f9999");
  CHECK(page["next"] == "f9974");
  CHECK(page["filtered"] == nlohmann::json{"f9996"});
  CHECK(page["chosen"] == nlohmann::json{"f1"});
}

TEST_CASE("a bug report from the page reproduces its miss") {
  const JobFolder folder("inputs = ['k.c']\ntargets = ['pic32']\neffort = 300\nfunctions = ['mul42']");
  folder.write("my/word.h", "#pragma once\ntypedef int word;");
  folder.write("k.c",
               "#include \"my/word.h\"\n#include \"my/word.h\"\nstatic word factor(void) { return 42; }\nint "
               "other(void) { return 1; }\n"
               "word mul42(word x) { return x * factor(); }\n");
  folder.units_run();
  REQUIRE(whittle({"report", folder / "job.db", "-o", folder / "page.html"}).status == 0);
  const std::string bug = in_browser(read_text(folder / "page.html"), R"(
    all('#miss-table .opens')[0].click();
    all('.copy')[0].click();
    return {text: getSelection().toString()};)")["text"];
  INFO(bug);
  const auto after = [&](const std::string& start, const std::string& end) {
    const size_t from = bug.find(start) + start.size();
    return bug.substr(from, bug.find(end, from) - from);
  };
  CHECK(has(after("Compiler: ", "\n"), "mipsel-linux-gnu-gcc"));
  CHECK(has(after("Got (6 cycles", "Wanted"), "sll"));
  CHECK(has(after("Wanted (4 cycles", "proved"), "mul"));
  CHECK(!has(bug, "other"));
  CHECK(!has(bug, "#include"));
  Command command = split_words(after("Flags: ", "\n"));
  command.insert(command.end(), {"-S", "-o", "-", folder.write("bug.c", after("```c\n", "```"))});
  CHECK(has(must_run(command), "sll"));
}

}  // namespace
}  // namespace whittle::test
