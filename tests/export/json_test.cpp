// The JSON is read here as another back end would read it: by docs/llvm.md alone, and without whittle's terms.

#include <nlohmann/json.hpp>

#include "common/test.hpp"
#include "support/text.hpp"
#include "term/random.hpp"

namespace whittle::test {
namespace {

using Values = std::map<std::string, uint64_t>;

/// The operators that the rules below need. A register of `dead` has the name "dead N".
uint64_t value_of_tree(const nlohmann::json& tree, const Values& values) {
  const std::string op = tree.at("op");
  const unsigned bits = tree.at("bits");
  if (op == "number") return tree.at("value");
  if (op == "variable") return values.at(tree.at("name")) & term::ones(bits);
  const nlohmann::json& args = tree.at("args");
  const uint64_t a = value_of_tree(args[0], values);
  const uint64_t b = args.size() > 1 ? value_of_tree(args[1], values) : 0;
  const unsigned inner = args[0].at("bits");
  if (op == "dead") return values.count(fmt::format("dead {}", a));
  if (op == "extract") return a >> tree.at("low").get<unsigned>() & term::ones(bits);
  const auto signed_a = static_cast<uint64_t>(term::as_signed(a, inner));
  const Values results{{"not", ~a},
                       {"and", a & b},
                       {"or", a | b},
                       {"add", a + b},
                       {"sub", a - b},
                       {"shl", b < bits ? a << b : 0},
                       {"lshr", b < bits ? a >> b : 0},
                       {"eq", a == b},
                       {"ult", a < b},
                       {"slt", term::as_signed(a, inner) < term::as_signed(b, inner)},
                       {"zext", a},
                       {"sext", signed_a}};
  return results.at(op) & term::ones(bits);
}

nlohmann::json exported_json(std::vector<std::string> words) {
  const ScratchFolder scratch;
  words.insert(words.begin(), {"rules", "export"});
  words.insert(words.end(), {"--to", "json", "-o", scratch / "out"});
  const Outcome outcome = whittle(words);
  INFO(outcome.errors);
  REQUIRE(outcome.status == 0);
  return nlohmann::json::parse(read_text(scratch / "out/rules.json"));
}

/// Saves a file of the tutorial, which has its name in its first line.
std::string tutorial_file(const ScratchFolder& scratch, const std::string& name) {
  const std::string page = read_text(source_path("docs/tutorial.md"));
  const size_t start = page.find("# " + name + '\n');
  REQUIRE(start != std::string::npos);
  return scratch.write(name, page.substr(start, page.find("```", start) - start));
}

}  // namespace

TEST_CASE("rules for a user's machine are exported as JSON") {
  const ScratchFolder scratch;
  const std::string rules = scratch.write("rules.toml", R"toml(format = 1
target = "tiny"
[[rule]]
name = "shifts"
match = ["shl %a, {i}", "shl %a, {j}"]
replace = ["shl %a, {i + j}"]
when = ["i + j < 16"]
hits = 7
saves = { bytes = 14, cycles = 7, instructions = 7 }
example = ["shl r1, 2", "shl r1, 3"]
from = "a \"quoted\" \\ place"
[[rule]]
name = "doubling"
match = ["add %a, %a", "bz %a, @to"]
replace = ["shl %a, 1", "bz %a, @to"]
when = ["dead(carry)"]
)toml");
  const nlohmann::json all = exported_json(
      {rules, "--spec", tutorial_file(scratch, "tiny.isa"), "--spec", tutorial_file(scratch, "tiny.toml")});
  CHECK(all.at("format") == 1);
  CHECK(all.at("target") == "tiny");
  CHECK(all.at("word") == 16);
  REQUIRE(all.at("rules").size() == 2);

  const nlohmann::json& shifts = all["rules"][0];
  const nlohmann::json& line = shifts.at("replace").at(0);
  CHECK(line.at("mnemonic") == "shl");
  CHECK(line.at("syntax") == "{0}, {1}");
  CHECK(line.at("operands").at(0) == R"({"kind": "variable", "text": "%a", "reads": true, "writes": true})"_json);
  CHECK(line["operands"].at(1).at("text") == "i + j");
  CHECK(value_of_tree(line["operands"][1].at("tree"), {{"i", 2}, {"j", 9}}) == 11);
  CHECK(value_of_tree(line.at("fits"), {{"i", 2}, {"j", 13}}) == 1);
  CHECK(value_of_tree(line["fits"], {{"i", 2}, {"j", 14}}) == 0);
  CHECK(contains(shifts.at("variables").at(0).at("allowed"), "r5"));
  CHECK(shifts.at("constants").at(1) == R"({"name": "j", "min": 0, "max": 15, "step": 1})"_json);
  CHECK(shifts.at("evidence").at("hits") == 7);
  CHECK(shifts["evidence"].at("place") == R"(a "quoted" \ place)");
  CHECK(shifts.at("instance").at("constants") == R"({"i": 2, "j": 3})"_json);

  term::Random random(1);
  int differences = 0;
  for (int trial = 0; trial < 200; ++trial) {
    const Values values{{"i", random.below(16)}, {"j", random.below(16)}, {"r1", random.next()}};
    const auto result = [&](const char* side) {
      return value_of_tree(shifts["instance"].at(side).at("writes").at("r1"), values);
    };
    const bool holds = value_of_tree(shifts.at("conditions").at(0).at("tree"), values) != 0;
    CHECK(result("match") == (values.at("r1") << (values.at("i") + values.at("j")) & 0xffff));
    CHECK((!holds || result("match") == result("replace")));
    differences += result("match") == result("replace") ? 0 : 1;
  }
  CHECK(differences > 0);

  const nlohmann::json& doubling = all["rules"][1];
  const nlohmann::json& registers = all.at("registers");
  const auto carry =
      std::ranges::find_if(registers, [](const auto& one) { return one.at("name") == "carry"; }) - registers.begin();
  CHECK(value_of_tree(doubling["conditions"][0].at("tree"), {{fmt::format("dead {}", carry), 1}}) == 1);
  CHECK(value_of_tree(doubling["conditions"][0].at("tree"), {}) == 0);
  CHECK(doubling.at("match").at(1).at("operands").at(1).at("kind") == "label");
  CHECK(doubling.at("instance").at("dead") == nlohmann::json::array({"carry"}));
  const std::string reg = doubling["instance"].at("registers").at("%a");
  CHECK(value_of_tree(doubling["instance"]["match"].at("jumps"), {{reg, 0x8000}}) == 1);
  CHECK(value_of_tree(doubling["instance"]["match"].at("jumps"), {{reg, 0x4000}}) == 0);
}

TEST_CASE("the JSON of a load gives its access, and the steps of its offset") {
  const ScratchFolder scratch;
  const nlohmann::json all = exported_json({scratch.write("rules.toml", R"toml(format = 1
target = "cortex-m0"
[[rule]]
name = "half"
match = ["ldrh %b, [%a, #{k}]", "uxth %b, %b"]
replace = ["ldrh %b, [%a, #{k}]"]
)toml")});
  const nlohmann::json& rule = all.at("rules").at(0);
  CHECK(rule.at("constants").at(0) == R"({"name": "k", "min": 0, "max": 62, "step": 2})"_json);
  CHECK(rule.at("variables").at(0).at("allowed").size() == 8);
  CHECK(rule.at("match").at(0).at("syntax") == "{0}, [{1}, #{2}]");
  const nlohmann::json& access = rule.at("instance").at("replace").at("accesses").at(0);
  CHECK(access.at("kind") == "load");
  CHECK(access.at("value") == R"({"op": "variable", "bits": 16, "name": "@data0"})"_json);
  CHECK(value_of_tree(access.at("address"), {{rule["instance"]["registers"].at("%a"), 100}, {"k", 6}}) == 106);
}

}  // namespace whittle::test
