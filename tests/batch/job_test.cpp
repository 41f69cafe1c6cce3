// What a job file asks for, and what is wrong with one.

#include "batch/plan.hpp"
#include "common/jobs.hpp"
#include "common/tools.hpp"
#include "support/text.hpp"

namespace whittle::test {
namespace {

std::set<std::string> units_of(const JobFolder& folder) {
  const Outcome outcome = folder.batch({"--dry-run"});
  INFO(outcome.errors);
  REQUIRE(outcome.status == 0);
  const std::vector<std::string> lines = split(outcome.out, "\n");
  return {lines.begin(), lines.end()};
}

TEST_CASE("a job is inputs by targets by compilers by flags by goals") {
  const std::string job = R"(
inputs = ["src/**/*.c"]
exclude = ["skip*"]
targets = ["pic32", "esp8266"]
compilers = ["gcc", "clang"]
flags = ["-O1", { name = "small", flags = "-Os -DNAME='a b'" }]
goals = ["size", "length"]
)";
  const JobFolder folder(job);
  for (const char* const name : {"src/a.c", "src/deep/er/b [1].c", "src/skipped.c", "src/a.h", "other.c"})
    folder.write(name, "");
  const std::set<std::string> units = units_of(folder);
  CHECK(units.size() == 24);
  CHECK(units.contains("src/deep/er/b [1].c: pic32 clang small, goal length"));
  CHECK(has(folder.batch({"--dry-run"}).errors, "clang is left out for esp8266"));
  CHECK(!std::filesystem::exists(folder / "job.db"));
  CHECK(batch::make_plan(folder / "job.toml").tasks.back().unit.flags == Command{"-Os", "-DNAME=a b"});

  folder.write("job.toml", "\xEF\xBB\xBF" + std::regex_replace(job, std::regex("\n"), "\r\n"));
  CHECK(units_of(folder) == units);

  folder.write("job.toml", R"(
targets = "rv32im"
goals = ["speed", "size"]
[[group]]
inputs = "other.c"
cpu = "ibex"
[[group]]
inputs = "src/a.c"
targets = ["arm7*"]
goals = ["speed"]
)");
  CHECK(units_of(folder) ==
        std::set<std::string>{"other.c: rv32im/ibex gcc -O2, goal speed", "other.c: rv32im/ibex gcc -Os, goal size",
                              "src/a.c: arm7 gcc -O2, goal speed", "src/a.c: arm7-thumb gcc -O2, goal speed"});
}

TEST_CASE("every mistake in a job file is told with its line, before any work") {
  const JobFolder folder(R"(inputs = [
  "a.c",
  "absent/*.c",
]
targets = ["rv32im",
  "pic23"]
compilers = ["gcc", "no-such-compiler"]
goals = ["sped"]
efort = 10
timeout = -1
flags = ["-O2 'open"]
reserve = ["q9"]
max_ram = "lots"
memory = "loose"
[slurm]
shards = 0
[benchmark.f]
arguments = ["u8", "u33"]
inputs = [[1, 2],
  [256, 2],
  [1]]
[benchmark.ghost]
driver = "absent.c"
)");
  folder.write("a.c", "int f(void);");
  folder.write("a.bench.toml", "\n[benchmark]\nf.seeds = 3\n");
  const Outcome outcome = folder.batch();
  INFO(outcome.errors);
  CHECK(outcome.status == 2);
  for (const char* const mistake :
       {"job.toml:3: no file matches 'absent/*.c'", "job.toml:6: unknown target 'pic23'; did you mean 'pic32'?",
        "job.toml:7: there is no program 'no-such-compiler'", "job.toml:8: unknown goal 'sped'",
        "job.toml:9: unknown key 'efort'; did you mean 'effort'?", "job.toml:10: 'timeout' must be",
        "job.toml:11: a quote is not closed", "job.toml:12: unknown register 'q9'", "job.toml:13: 'max_ram' must be",
        "job.toml:14: 'memory' must be", "job.toml:16: 'shards' must be", "job.toml:18: 'u33' is no type",
        "job.toml:20: 256 does not fit in 8 bits", "job.toml:21: expected 2 arguments",
        "job.toml:22: no input names the function 'ghost'", "job.toml:23: there is no file 'absent.c'",
        "a.bench.toml:3: unknown key 'seeds'"}) {
    INFO(mistake);
    CHECK(has(outcome.errors, mistake));
  }
  CHECK(!std::filesystem::exists(folder / "job.db"));

  std::filesystem::remove(folder / "a.bench.toml");
  for (const auto& [job, mistake] : std::vector<std::pair<const char*, const char*>>{
           {"inputs = ['a.c']\ntargets = [rv32im]", "job.toml:2: "},
           {"\nformat = 2\nnovelty = 1", "job.toml:2: this whittle reads only 'format = 1'"},
           {"", "'inputs' is missing"},
           {"inputs = ['a.c']", "job.toml:1: 'targets' is missing"},
           {"inputs = ['a.c']\ntargets = []", "job.toml:2: 'targets' must be a list of one or more"},
           {"inputs = ['job.toml']\ntargets = 'arm7'", "job.toml:1: 'job.toml' is not C"},
           {"inputs = ['a.c']\ntargets = 'arm7'\ncpu = 'ibex'", "job.toml:3: core ibex runs"},
           {"inputs = ['a.c']\ntargets = 'esp8266'\ncompilers = 'clang'", "job.toml:3: clang is left out"},
           {"inputs = 'a.c'\ntargets = 'arm7'\n[[group]]\n[[group]]\neffort = 5",
            "job.toml:4: some input is run twice"}}) {
    folder.write("job.toml", job);
    const Outcome refused = folder.batch();
    INFO(job << '\n' << refused.errors);
    CHECK(refused.status == 2);
    CHECK(has(refused.errors, mistake));
  }
}

TEST_CASE("a job takes objects, archives and a compile_commands.json") {
  const JobFolder folder("inputs = ['lib.a', 'one.o']\nmeasure_only = true");
  const isa::Target& thumb = target("cortex-m0");
  for (const std::string name : {"one", "two"})
    gcc(thumb, {"-O2", "-c", folder.write(name + ".c", fmt::format("int {}(int x) {{ return x + 1; }}", name)), "-o",
                folder / (name + ".o")});
  must_run({binutil(thumb, "ar"), "rc", folder / "lib.a", folder / "one.o", folder / "two.o"});
  CHECK(folder.units_run() == 3);
  const nlohmann::json member =
      entry_in(folder.report()["functions"], {{"input", "lib.a(two.o)"}, {"target", "cortex-m0"}});
  CHECK(member["original"]["bytes"] == 4);

  gcc(thumb, {"-O0", "-c", folder / "two.c", "-o", folder / "two.o"});
  must_run({binutil(thumb, "ar"), "r", folder / "lib.a", folder / "two.o"});
  CHECK(folder.units_run() == 1);
  folder.write("job.toml", "inputs = ['lib.a']\ntargets = ['pic32']");
  CHECK(has(folder.batch().errors, "job.toml:1: "));

  folder.write("src/step.c", "#include <step.h>\nint step(int x) { return x + STEP + MORE; }");
  folder.write("my include/step.h", "#define STEP 3");
  folder.write("build/compile_commands.json",
               nlohmann::json::array({{{"directory", folder / "build"},
                                       {"file", "../src/step.c"},
                                       {"command",
                                        "arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb -Os '-I../my include' -DMORE=4 -MD "
                                        "-MF step.d -o step.o -c ../src/step.c"}}})
                   .dump());
  for (const std::string name : {"cortex-m0", "rv32im"}) {
    folder.write("job.toml", fmt::format("inputs = 'build/*.json'\ntargets = ['{}'{}]\nmeasure_only = true", name,
                                         name[0] == 'r' ? ", 'pic32'" : ""));
    folder.units_run();
    const nlohmann::json step =
        entry_in(folder.report()["functions"], {{"input", "src/step.c"}, {"target", name}, {"flags", "-Os"}});
    CHECK(step["original"]["code"][0].get<std::string>().ends_with('7'));
    CHECK(has(step["command"].get<std::string>(), "-mthumb") == (name[0] == 'c'));
  }
  CHECK(!std::filesystem::exists(folder / "build/step.d"));
}

TEST_CASE("a job heeds the register variables and the volatile ones that debug information shows") {
  const JobFolder folder(
      "inputs = '*.s'\ntargets = 'rv32imac'\neffort = 40\nmemory = 'plain'\nreserve = ['a6', 'a7', 't0', 't1', 't2', "
      "'t3', 't4', 't5', "
      "'t6']");
  const std::string source = folder.write("a.c", R"(
register unsigned first __asm__("a2"), second __asm__("a3");
unsigned f(unsigned x, unsigned y) { unsigned a = x + y, b = x ^ y; return (a << 3) - (b >> 1) + a * b; })");
  const std::string other = folder.write("b.c", "int f(int x) { volatile int copy = x; return copy + 1; }");
  for (const std::string level : {"0", "2"}) {
    gcc(target("rv32imac"), {"-w", "-O0", "-g" + level, "-S", source, "-o", folder / ("homes" + level + ".s")});
    gcc(target("rv32imac"), {"-O2", "-g" + level, "-S", other, "-o", folder / ("volatile" + level + ".s")});
  }
  folder.units_run();
  const nlohmann::json functions = folder.report()["functions"];
  const auto best = [&](const std::string& input) { return entry_in(functions, {{"input", input}})["best"].dump(); };
  const std::regex homes(R"(\ba[23]\b)");
  CHECK(std::regex_search(best("homes0.s"), homes));
  CHECK(has(best("homes2.s"), "mul"));
  CHECK_FALSE(std::regex_search(best("homes2.s"), homes));
  CHECK((has(best("volatile0.s"), "addi") && !has(best("volatile0.s"), "lw ")));
  CHECK((best("volatile2.s") == "null" || has(best("volatile2.s"), "lw ")));
}

TEST_CASE("the shipped jobs have no mistake") {
  const std::vector<std::filesystem::path> jobs = matching_files(source_path("bench/jobs"), "*.toml");
  CHECK(jobs.size() >= 4);
  for (const std::filesystem::path& job : jobs) CHECK(!batch::make_plan(source_path("bench/jobs") / job).tasks.empty());
}

TEST_CASE("command lines are split as a shell splits them") {
  CHECK(split_words(R"( a\ b "c \"d\" \e" 'f\'g '' $HOME;* )") ==
        Command{"a b", R"(c "d" \e)", R"(f\g)", "", "$HOME;*"});
}

}  // namespace
}  // namespace whittle::test
