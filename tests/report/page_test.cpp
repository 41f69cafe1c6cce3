// The HTML report, in a real browser.

#include <absl/strings/str_replace.h>

#include "common/jobs.hpp"
#include "common/tools.hpp"
#include "report/quality.hpp"
#include "report/records.hpp"

namespace whittle::test {
namespace {

/// It holds the report in a frame, so that it outlives a reload.
constexpr const char* kHarness = R"(<iframe src="page.html" width="1200" height="900"></iframe><script>
const frame = document.querySelector('iframe');
const page = () => frame.contentWindow;
const all = selector => [...page().document.querySelectorAll(selector)];
const texts = selector => all(selector).map(one => one.textContent);
const names = () => texts('#function-table .opens > :first-child');
const set = (selector, key, value, event) => Object.assign(all(selector)[0], {[key]: value}).dispatchEvent(new Event(event));
const press = key => page().document.activeElement.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}));
const heading = title => all('#function-table th button').find(button => button.textContent === title);
const after = (target, event, action) => new Promise(done => { target.addEventListener(event, done, {once: true}); action(); });
const back = () => after(page(), 'popstate', () => page().history.back());
const open = address => after(frame, 'load', () => { frame.src = 'page.html?again' + address; });
const errors = [];
frame.addEventListener('load', () => page().addEventListener('error', event => errors.push(event.message)));
after(frame, 'load', () => {}).then(async () => { SCRIPT }).catch(error => ({error: error.stack})).then(answer => {
  const text = JSON.stringify(errors.length > 0 ? {error: errors} : answer);
  document.body.append('@' + '@' + text.replace(/[<>&\u00a0]/g, c => '\\u00' + c.charCodeAt().toString(16)) + '@' + '@');
});
</script>)";

/// Runs a script on a page in Chromium, and gives the value that it returns.
nlohmann::json in_browser(const std::string& page, const std::string& script) {
  const ScratchFolder scratch;
  scratch.write("page.html", page);
  const std::string path = scratch.write("harness.html", absl::StrReplaceAll(kHarness, {{"SCRIPT", script}}));
  const std::string document =
      must_run({"chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
                "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND", "--allow-file-access-from-files",
                "--virtual-time-budget=60000", "--user-data-dir=" + (scratch / "profile").string(), "--dump-dom",
                "file://" + path});
  REQUIRE(has(document, "@@"));
  const size_t start = document.find("@@") + 2;
  const nlohmann::json answer = nlohmann::json::parse(document.substr(start, document.rfind("@@") - start));
  INFO(answer.dump());
  REQUIRE(!answer.contains("error"));
  return answer;
}

std::string page_of(std::vector<store::Result> results) {
  const report::Study study({.results = std::move(results)});
  return report::quality_page({.study = study, .misses = report::find_misses(study)});
}

/// Two targets, of which the second has two goals.
std::string page_of_two_targets() {
  store::Result first = result_of("cc", {function_of("crc", "add a, b;mv c, d", "add a, e"),
                                         function_of("sum", "a;b;c", "a;b"), function_of("zip", "a")});
  store::Result second =
      result_of("cc", {function_of("crc8", "a;b"), function_of("crc16", "a;b;c"), function_of("mix", "a")});
  second.name.target = "other";
  store::Result third = second;
  third.name.goal = "speed";
  return page_of({first, second, third});
}

TEST_CASE("the page's address holds its view, for links, reloading and Back") {
  const nlohmann::json page = in_browser(page_of_two_targets(), R"(
    const view = () => [all('#goals [aria-pressed=true]')[0].textContent, all('#target')[0].value, all('#function-table input')[0].value,
      names(), all('#function-table .detail').length];
    const seen = {start: view()};
    all('#goals button')[1].click();
    for (const typed of ['c', 'cr', 'crc']) set('#function-table input', 'value', typed, 'input');
    seen.filtered = view();
    set('#target', 'value', 'other', 'change');
    heading('Function').click();
    all('#function-table .opens')[1].click();
    all('#links a').at(-1).click();
    seen.chosen = view();
    const address = page().location.hash;
    for (const step of [1, 2, 3, 4]) await back();
    seen.back = view();
    for (const step of [1, 2]) await back();
    seen.first = view();
    await open(address);
    seen.linked = view();
    await after(frame, 'load', () => page().location.reload());
    seen.reloaded = view();
    await open('&x#goal=nonsense&target=absent&functions.page=99&functions.order=x');
    seen.mistaken = view();
    return seen;)");
  CHECK(page["filtered"] == nlohmann::json{"Size (bytes)", "All targets", "crc", {"crc", "crc8", "crc16"}, 0});
  CHECK(page["chosen"] == nlohmann::json{"Size (bytes)", "other", "crc", nlohmann::json::array({"crc8", "crc16"}), 1});
  CHECK(page["back"] == page["filtered"]);
  CHECK(page["first"] == page["start"]);
  CHECK(page["linked"] == page["chosen"]);
  CHECK(page["reloaded"] == page["chosen"]);
  CHECK(page["mistaken"] == page["start"]);
}

TEST_CASE("the page filters by what it shows, sorts blanks last, and marks changed operands") {
  const nlohmann::json page = in_browser(page_of_two_targets(), R"(
    all('#goals button')[1].click();
    const seen = {};
    for (const way of ['down', 'up']) {
      heading('After whittle').click();
      seen[way] = names().slice(0, 2);
    }
    all('#function-table .opens')[0].click();
    seen.marked = texts('#function-table mark');
    set('#function-table input', 'value', '+50.0%', 'input');
    seen.byFigure = names();
    set('#miss-table input', 'value', 'crc', 'input');
    seen.misses = texts('#miss-table .opens').every(text => text.includes('crc'));
    return seen;)");
  CHECK(page["down"] == nlohmann::json::array({"sum", "crc"}));
  CHECK(page["up"] == nlohmann::json::array({"crc", "sum"}));
  CHECK(page["marked"] == nlohmann::json::array({"b", "e"}));
  CHECK(page["byFigure"] == nlohmann::json{"sum"});
  CHECK(page["misses"] == true);
}

TEST_CASE("the page works by the keyboard") {
  const nlohmann::json page = in_browser(page_of_two_targets(), R"(
    const focused = () => page().document.activeElement;
    const keepsFocus = control => { control.focus(); control.click(); return focused() === control && control.isConnected; };
    const seen = {kept: [keepsFocus(all('#goals button')[1]), keepsFocus(heading('Function'))]};
    all('#function-table .opens')[0].focus();
    press('Enter');
    press('ArrowDown');
    press(' ');
    seen.open = texts('#function-table [aria-expanded=true] > :first-child');
    press('ArrowUp');
    press('Enter');
    seen.left = texts('#function-table [aria-expanded=true] > :first-child');
    return seen;)");
  CHECK(page["kept"] == nlohmann::json{true, true});
  CHECK(page["open"] == nlohmann::json::array({"crc", "crc8"}));
  CHECK(page["left"] == nlohmann::json{"crc8"});
}

TEST_CASE("the page shows failed units, skipped functions and results that differ") {
  store::Function skipped = function_of("odd", "a");
  skipped.status = store::Function::Status::Skipped;
  skipped.reason = "it jumps through a table";
  store::Function wrong = function_of("f", "a;b", "a");
  wrong.original.measured = {.calls = 1, .cycles = 2, .data = "d", .results = "one"};
  wrong.best.measured = {.calls = 1, .cycles = 1, .data = "d", .results = "two"};
  store::Result failed = result_of("broken", {});
  failed.status = store::Result::Status::Failed;
  failed.message = "it does not compile";
  const nlohmann::json page = in_browser(page_of({result_of("cc", {skipped, wrong}), failed}), R"(
    return {kinds: texts('#problem-table tbody td:first-child'), messages: texts('#problem-table tbody td:last-child'),
      alerts: texts('.alert'), chart: texts('#chart .bars > *'), totals: texts('#setup-table tbody tr')};)");
  CHECK(page["kinds"] == nlohmann::json{"failed", "results differ", "skipped"});
  CHECK(page["messages"][2] == skipped.reason);
  CHECK(page["alerts"].size() == 2);
  CHECK(page["chart"][1] == "no score; 1 of 1 unit failed");
  CHECK_FALSE(has(page["totals"][0].get<std::string>(), "%"));
}

TEST_CASE("the page shows what was won and lost against an older store") {
  const report::Study before({.results = {result_of("cc-1", {function_of("won", "a;b"), function_of("lost", "a"),
                                                             function_of("went", "a")})}});
  const report::Study after({.results = {result_of("cc-2", {function_of("won", "a"), function_of("lost", "a;b;c"),
                                                            function_of("came", "a")})}});
  const nlohmann::json page = in_browser(
      report::quality_page({.study = after, .misses = {}, .against = report::compare(before, after, {})}), R"(
    all('#change-table .opens')[0].click();
    await open(page().location.hash);
    return {alerts: texts('.alert'), names: texts('#change-table .opens code'), added: texts('#change-table .new span:nth-child(2)')};)");
  CHECK(page["alerts"].size() == 1);
  CHECK(page["names"] == nlohmann::json{"lost", "won", "went", "came"});
  CHECK(page["added"] == nlohmann::json::array({"b", "c"}));
}

TEST_CASE("names and source stay text in the page") {
  store::Result result = result_of(kHostile, {function_of(kHostile, std::string(kHostile) + ";b", "b")});
  result.name.input = result.name.target = result.message = result.core = kHostile;
  result.source = fmt::format("<!-- ``` \xff /* page.js */ {}", kHostile);
  const nlohmann::json page = in_browser(page_of({result}), R"(
    for (const row of all('.opens')) row.click();
    await open(page().location.hash);
    return {images: all('img').length, title: page().document.title, name: names()[0], source: texts('.source')[0], bug: texts('.bug')[0]};)");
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
    const seen = {elements: all('*').length, worst: names()[0], bars: all('#chart .bar').length};
    for (const click of [1, 2]) all('#function-table th button')[0].click();
    seen.last = names()[0];
    all('#function-table .controls button')[1].click();
    seen.next = names()[0];
    set('#function-table input', 'value', 'REWRITTEN f999', 'input');
    seen.filtered = names();
    set('#function-table input', 'value', '', 'input');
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

TEST_CASE("the page's button copies the report on a miss") {
  const JobFolder folder(
      "inputs = ['k.c']\ntargets = ['pic32']\neffort = 300\nfunctions = ['mul42']\ncommon_flags = '-Imy'");
  folder.write("my/word.h", "typedef int word;");
  folder.write("k.c", "#include <word.h>\nint other(void) { return 1; }\nword mul42(word x) { return x * 42; }\n");
  folder.units_run();
  const bool is_reduced = GENERATE(false, true);
  REQUIRE(whittle(joined({{"report", folder / "job.db", "-o", folder / "page.html"},
                          is_reduced ? Command{"--misses", folder / "m"} : Command()}))
              .status == 0);
  const std::string bug = in_browser(read_text(folder / "page.html"), R"(
    all('#miss-table .opens')[0].click();
    all('.copy')[0].click();
    return {text: page().getSelection().anchorNode.textContent};)")["text"];
  INFO(bug);
  if (is_reduced) CHECK(bug == read_text(folder / matching_files(folder / "", "m/01-*/report.md").at(0).string()));
  const auto block = [&](const std::string& language) {
    const size_t from = bug.find("```" + language + '\n') + language.size() + 4;
    return bug.substr(from, bug.find("```", from) - from);
  };
  CHECK_FALSE((has(bug, "other(") || has(bug, "-Imy")));
  const ScratchFolder elsewhere;
  elsewhere.write("test.c", block("c"));
  CHECK(has(must_run({"env", "-C", elsewhere / "", "sh", "-c", block("sh")}), "sll"));
}

}  // namespace
}  // namespace whittle::test
