// Functions that are run on data.

#include "common/jobs.hpp"

namespace whittle::test {
namespace {

TEST_CASE("every kernel gives the same results from both compilers, and on machines of either byte order") {
  const JobFolder folder(fmt::format(R"(
inputs = ['{}']
targets = {}
compilers = ["gcc", "clang"]
common_flags = "-ffp-contract=off"
measure_only = true
)",
                                     source_path("bench/kernels/*.c"),
                                     scale() > 1 ? "['*']" : "['cortex-m0', 'm4k-be']"));
  folder.units_run();
  const nlohmann::json report = folder.report();
  std::map<std::string, std::set<std::string>> results;
  for (const nlohmann::json& function : report["functions"]) {
    const nlohmann::json& measured = function["original"]["measured"];
    INFO(function["name"]);
    if (function["target"] == "cortex-m0") CHECK(!measured.is_null());
    // The halves of a wide result lie in other registers on a big-endian machine.
    if (!measured.is_null() &&
        !has(function["source"].get<std::string>(), "int64_t " + function["name"].get<std::string>()))
      results[function["name"]].insert(measured["results"].get<std::string>());
  }
  CHECK(results.size() >= 60);
  std::set<std::string> all;
  for (const auto& [name, digests] : results) {
    INFO(name);
    CHECK(digests.size() == 1);
    all.insert(*digests.begin());
  }
  CHECK(all.size() == results.size());
  for (const nlohmann::json& problem : report["problems"]) CHECK(problem["kind"] == "not run");
  for (const nlohmann::json& benchmark : report["benchmarks"]) CHECK(benchmark["results_equal"] == true);
}

TEST_CASE("versions are ranked by measured cycles, and one that gives other results is told") {
  const JobFolder folder(R"(
inputs = ["k.c"]
targets = ["rv32gc"]
flags = ["-O0", "-O2", "-O2 -DWRONG"]
effort = 10
[benchmark]
triple.inputs = [1, -2]
fill = { arguments = ["u16[4]", "i8", "f32", "u64"], inputs = [[[1, 2], -3, 0.5, 0x100000000]] }
spin.inputs = [[]]
halve.inputs = [0x1ff]
)");
  folder.write("k.c", R"(
int triple(int x) { return 3 * x; }
void fill(unsigned short *out, signed char a, float b, unsigned long long c) {
#ifdef WRONG
  if (out[1] == 2 && out[2] == 0 && a == -3 && b == 0.5f && c == 1ull << 32) out[3] = 1;
#endif
}
int halve(unsigned char x) { return x / 2; }
void absent(void);
void spin(void) { absent(); }
)");
  CHECK(folder.batch().status == 1);
  const nlohmann::json report = folder.report();
  const nlohmann::json triple = entry_in(report["benchmarks"], {{"name", "triple"}, {"results_equal", true}});
  const nlohmann::json slowest = report["functions"][triple["ranking"].back()["function"].get<size_t>()];
  CHECK(slowest["flags"] == "-O0");
  CHECK(slowest["best"]["measured"]["cycles"] < slowest["original"]["measured"]["cycles"]);
  CHECK(slowest["best"]["measured"]["results"] == slowest["original"]["measured"]["results"]);
  const nlohmann::json quick = entry_in(report["functions"], {{"name", "triple"}, {"flags", "-O2"}});
  CHECK(quick["original"]["measured"]["cycles"] == quick["original"]["cycles"]);
  CHECK(slowest["best_known"]["cost"] == quick["cost"]);

  CHECK(entry_in(report["benchmarks"], {{"name", "halve"}})["results_equal"] == true);
  CHECK(entry_in(report["benchmarks"], {{"name", "fill"}})["results_equal"] == false);
  const nlohmann::json wrong = entry_in(report["functions"], {{"name", "fill"}, {"flags", "-O2 -DWRONG"}});
  CHECK(report["functions"][wrong["best_known"]["function"].get<size_t>()]["flags"] == "-O2 -DWRONG");
  CHECK(entry_in(report["problems"], {{"function", "spin"}, {"flags", "-O0"}})["message"] ==
        "it calls absent, which no library defines");
}

TEST_CASE("a driver's own cycles do not count, and its changes do") {
  const JobFolder folder(R"(
inputs = ["k.c"]
targets = ["pic32", "arm7-thumb", "esp32"]
measure_only = true
benchmark = { direct.inputs = [5], driven.driver = "main.c" }
)");
  folder.write("k.c", "int direct(int x) { return x + 9; }\nint driven(int x) { return x + 8; }");
  folder.write(
      "main.c",
      "#include \"turns.h\"\nint driven(int);\n"
      "int main(void) { int x = 0; for (volatile int i = 0; i < TURNS; i++) x = driven(x); return driven(x); }");
  for (const int turns : {3, 7}) {
    folder.write("turns.h", fmt::format("#define TURNS {}", turns));
    CHECK(folder.units_run() == 3);
    const nlohmann::json functions = folder.report()["functions"];
    for (const char* const name : {"pic32", "arm7-thumb", "esp32"}) {
      const nlohmann::json driven = entry_in(functions, {{"name", "driven"}, {"target", name}})["original"]["measured"];
      CHECK(driven["calls"] == turns + 1);
      CHECK(driven["cycles"] ==
            entry_in(functions, {{"name", "direct"}, {"target", name}})["original"]["measured"]["cycles"]);
    }
  }
}

}  // namespace
}  // namespace whittle::test
