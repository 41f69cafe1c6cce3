#include <absl/strings/str_replace.h>

#include "common/jobs.hpp"
#include "common/tools.hpp"
#include "misses/cuts.hpp"
#include "opt/passes/passes.hpp"
#include "report/bug_report.hpp"
#include "report/causes.hpp"
#include "support/text.hpp"

namespace whittle::test {
namespace {

/// Three functions compare with a constant that needs no register.
constexpr const char* kSecretSource = R"(
#include <string.h>
#include "secret.h"
void secret_one(secret_word x) { if (x == 1234) secret_log(__FILE__); }
void secret_two(secret_word x) { if (x != 777) secret_log(0); }
int secret_three(secret_word x) { if (x == 555) secret_log("three"); return 0; }
)";

class MissesJob : public JobFolder {
 public:
  explicit MissesJob(const std::string& compilers, std::string_view source = kSecretSource)
      : JobFolder(fmt::format(
            "inputs = ['secret.c']\ntargets = ['rv32imac']\ncompilers = [{}]\ngoals = ['size']\neffort = 20\n"
            "common_flags = '-Isecret -DSECRET -fno-common'",
            compilers)) {
    write("secret/secret.h", "typedef unsigned secret_word;\nint secret_log(const char *);");
    write("secret.c", source);
    write("secret/flags", "-mstrict-align -L secret/lib");
    write_program("secret/cc", R"(case "$*" in *-B*secret*) exec riscv64-unknown-elf-gcc "$@" ;; *) exit 1 ;; esac)");
    units_run();
  }

  Outcome misses(const Command& more = {}) const {
    Outcome outcome =
        whittle(joined({{"report", *this / "job.db", "--json", *this / "report.json", "--misses", *this / "m"}, more}));
    REQUIRE(outcome.status == 0);
    return outcome;
  }
  /// The one file that a pattern matches in the folder of misses.
  std::string file(const std::string& pattern) const {
    const std::vector<std::filesystem::path> files = matching_files(*this / "m", pattern);
    REQUIRE(files.size() == 1);
    return *this / ("m/" + files[0].string());
  }
};

/// The commands of a report must run in its folder, and the second must find the miss again.
void check_folder(const std::filesystem::path& report) {
  const std::string text = read_text(report);
  INFO(text);
  for (const std::filesystem::path& file : list_folder(report.parent_path()))
    CHECK_FALSE((has(lower(read_text(file)), "secret") || has(read_text(file), "/tmp")));
  CHECK(std::ranges::count(read_text(report.parent_path() / "test.c"), '\n') <= 25);
  std::vector<std::string> outputs;
  for (size_t at = 0; (at = text.find("```sh\n", at)) != std::string::npos;) {
    at += 6;
    outputs.push_back(must_run({"env", "-C", report.parent_path(),
                                fmt::format("PATH={}:{}", program_folder().string(), getenv("PATH")), "sh", "-c",
                                text.substr(at, text.find('\n', at) - at)}));
  }
  CHECK(has(outputs.at(1), "proved equivalent"));
}

TEST_CASE("one cause in several functions is one miss, whose slice is lifted to a test") {
  const MissesJob job("'gcc', 'clang'");
  CHECK(has(job.misses({"--top", "1"}).errors, "branch-constant: lifted"));
  const std::string report = job.file("*-gcc-*/report.md");
  check_folder(report);
  CHECK(has(read_text(report), "6 bytes in 3 functions"));
  CHECK(has(read_text(report), "has this miss too"));
  CHECK_FALSE(has(read_text(report), "-fno-common"));
  CHECK(has(read_text(job.file("*-gcc-*/dejagnu.c")), "scan-assembler-not {\\tli"));
  const nlohmann::json miss = entry_in(nlohmann::json::parse(read_text(job / "report.json"))["misses"],
                                       {{"compiler", "gcc"}, {"pattern", "branch constant"}});
  CHECK(miss["folder"] == std::filesystem::path(report).parent_path().filename().string());

  CHECK(has(read_text(report), "Cycles come from a model of the"));

  SECTION("an edited test is never lost") {
    const std::string test = job.file("*-gcc-*/test.c");
    const std::string edited = read_text(test) + GENERATE("/* Mine. */\n", "a typo\n");
    write_atomically(test, edited);
    job.misses({"--top", "1"});
    job.write("job.toml", absl::StrReplaceAll(read_text(job / "job.toml"), {{"'gcc', ", ""}}));
    job.units_run();
    job.misses({"--top", "1"});
    CHECK(read_text(job.file("*-gcc-*/*")) == edited);
  }

  SECTION("a later run keeps its tests, and removes only its own stale files") {
    job.write("m/mine.txt", "");
    job.write("job.toml", absl::StrReplaceAll(read_text(job / "job.toml"), {{", 'clang'", ""}}));
    job.units_run();
    CHECK(has(job.misses({"--top", "1"}).errors, "branch-constant: kept"));
    CHECK(matching_files(job / "m", "*/test.c").size() == 1);
    CHECK(std::filesystem::exists(job / "m/mine.txt"));
  }
}

TEST_CASE("a compiler's paths are used to run it, and stay out of the folders") {
  const MissesJob job("'secret/cc -Bsecret @secret/flags', 'gcc'",
                      absl::StrReplaceAll(kSecretSource, {{"#include <string.h>", ""}}));
  job.misses({"--top", "1"});
  for (const std::filesystem::path& file : matching_files(job / "m", "**/*.[cm]*"))
    CHECK_FALSE(has(file.string() + read_text(job / ("m/" + file.string())), "secret"));
  CHECK(has(read_text(job.file("*-cc-*/report.md")), "-mstrict-align"));

  SECTION("without that compiler, a later run fails and removes nothing") {
    std::filesystem::remove(job / "secret/cc");
    const Outcome outcome = whittle({"report", job / "job.db", "--format", "text", "--misses", job / "m"});
    CHECK(outcome.status == 2);
    CHECK(has(outcome.errors, "needs the job's compilers"));
    CHECK(matching_files(job / "m", "*/test.c").size() == 2);
  }
}

TEST_CASE("the misses do not replace a README of the user's") {
  const MissesJob job("'gcc'");
  const std::string readme = job.write("m/README.md", "Mine.");
  CHECK(whittle({"report", job / "job.db", "--format", "text", "--misses", job / "m"}).status == 2);
  CHECK(read_text(readme) == "Mine.");
}

TEST_CASE("a test's options name no path and no macro") {
  CHECK(report::options_for_test({"/opt/bin/cc", "-Os", "-I", "a", "-DB", "-L", "c", "-fno-inline", "-MF", "d/e",
                                  "-mabi=f"}) == Command{"cc", "-Os", "-fno-inline", "-mabi=f"});
}

TEST_CASE("a miss that no slice shows is reduced, and its test for lit fails on today's code") {
  const MissesJob job("'clang'", R"(
    #include "secret.h"
    typedef struct secret_stream { int secret_size; struct secret_state *secret_state; char secret_name[8]; } *secret_handle;
    struct secret_state { secret_handle secret_owner; enum { secret_a = 16180, secret_b, secret_c } secret_mode; };
    int secret_unrelated(void) { return secret_log("secret/path"); }
    int secret_check(secret) secret_handle secret; {
      struct secret_state *state;
      if (secret == 0 || secret->secret_size == 0) return 1;
      state = secret->secret_state;
      if (state == 0 || state->secret_owner != secret || state->secret_mode < secret_a || state->secret_mode > secret_c) return 1;
      return 0;
    })");
  CHECK(has(job.misses({"--top", "1", "--time", "600"}).errors, ": reduced"));
  check_folder(job.file("*/report.md"));
  const std::string test = job.file("*/lit.ll");
  CHECK_FALSE(has(read_text(test), ",-zbb"));
  const std::string run = absl::StrReplaceAll(split(read_text(test), "\n")[0], {{"; RUN: ", ""}, {"%s", test}});
  const Finished finished = run_program({"env", "PATH=/usr/lib/llvm-22/bin:/usr/bin", "sh", "-c", run});
  INFO(run << finished.errors);
  CHECK(finished.status == 1);
  CHECK_FALSE(has(finished.errors, "llc: error"));
}

TEST_CASE("the misses of a released store get tests too") {
  const ScratchFolder scratch;
  std::filesystem::copy(source_path("tests/data/released/a6672bf/job.db"), scratch / "job.db");
  REQUIRE(whittle({"report", scratch / "job.db", "--format", "text", "--misses", scratch / "m", "--top", "1"}).status ==
          0);
  const std::vector<std::filesystem::path> reports = matching_files(scratch / "m", "*/report.md");
  REQUIRE_FALSE(reports.empty());
  for (const std::filesystem::path& report : reports) check_folder(scratch / "m" / report);
}

TEST_CASE("declarations that nothing uses go without a check") {
  const std::string source =
      "typedef int a, *b; struct s { a m; int n; }; static int g(void) { return 1; }"
      " int f(struct s *p) { int u; a v = p->m; return v; }";
  CHECK(misses::without_unused(source, false) ==
        "typedef int a, *b; struct s { a m; int n; }; int f(struct s *p) { a v = p->m; return v; }");
  CHECK(has(misses::without_unused(source, true), "struct s { a m; };"));
}

TEST_CASE("a cut follows the syntax of C") {
  const auto [source, shorter] = GENERATE(table<std::string, std::string>({
      {"int f(void) { a(); b(); }", "int f(void) { b(); }"},
      {"static int f(void) { a(); }", " int f(void) ;"},
      {"void f(void) { if (a) b(); else c(); }", "void f(void) { if (a) b(); }"},
      {"void f(void) { for (;;) { b(); } }", "void f(void) {  { b(); } }"},
      {"void f(void) { do { b(); } while (c); }", "void f(void) { { b(); } }"},
      {"int f(void) { return g(a && b || c); }", "int f(void) { return g(a || c); }"},
      {"int t[] = {1, 2, 3};", "int t[] = {1};"},
      {"int f(a, b) char *b; int a; { g(); }", "int f(int a, char *b) { g(); }"},
      {"typedef struct { int m; } *t; t x;", "\nstruct t { int m; }; struct t * x;"},
  }));
  std::vector<std::string> all;
  for (const misses::Cut& cut : misses::cuts_of(source))
    all.push_back(std::string(source).replace(cut.start, cut.size, cut.replacement));
  CAPTURE(all, shorter);
  CHECK(contains(all, shorter));
}

TEST_CASE("each pass that changes the control flow gives its misses a title of its own") {
  std::set<std::string> titles;
  for (const opt::Pass& pass : opt::passes()) {
    if ((pass.needs & opt::Pass::kJumps) != 0 && pass.name != "simplify-compares")
      CHECK(titles.insert(report::cause_of({.pass = std::string(pass.name)}).title).second);
  }
  CHECK_FALSE(titles.contains(report::cause_of({}).title));
}

}  // namespace
}  // namespace whittle::test
