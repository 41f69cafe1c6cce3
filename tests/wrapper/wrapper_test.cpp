// whittle in real builds.

#include <sstream>

#include "cli/arguments.hpp"
#include "common/tools.hpp"
#include "support/text.hpp"
#include "wrapper/cache.hpp"

namespace whittle::test {
namespace {

namespace fs = std::filesystem;

constexpr const char* kTimes42 = "int times42(int x) { return x * 42; }\n";
constexpr const char* kMain = R"(
  #include "check.h"
  int times42(int);
  __attribute__((optimize("O0"), noinline)) int twice(int x) { int y = x; return x + y; }
  int main(void) { show("result", twice(times42(failures + 3))); return 0; })";

/// A project's folder, with a cache and a folder for temporary files of its own.
class Project {
 public:
  Project() {
    fs::create_directory(folder / "tmp");
    folder.write("a.c", kTimes42);
    folder.write("main.c", kMain);
    folder.write(".whittle", "\xEF\xBB\xBF# Quick, for the tests.\r\n--effort 30\r\n");
  }

  Finished run(const Command& command) const {
    Command whole{"env",
                  "-C",
                  folder / "",
                  "-u",
                  "WHITTLE_FLAGS",
                  "-u",
                  "WHITTLE_CONFIG",
                  "WHITTLE_CACHE=" + (folder / "cache").string(),
                  "TMPDIR=" + (folder / "tmp").string()};
    for (const Command& more : {environment, command}) whole.insert(whole.end(), more.begin(), more.end());
    return run_program(whole);
  }

  void must(const Command& command) const {
    const Finished finished = run(command);
    INFO(fmt::format("{}\n{}{}", fmt::join(command, " "), finished.output, finished.errors));
    REQUIRE(finished.status == 0);
    CHECK_FALSE(has(finished.errors, "whittle:"));
  }

  static Command compiler(const std::string& name, const Command& flags) {
    const isa::Tools& tools = target(name).tools;
    Command command = tools.compiler;
    for (const Command& more : {tools.flags, {"-I", source_path("bench/programs/runtime")}, flags})
      command.insert(command.end(), more.begin(), more.end());
    return command;
  }

  /// Compiles a.c for the PIC32 through the wrapper, which must not fail. Gives what it warns of.
  std::string compile(Command flags = {}) const {
    flags.insert(flags.begin(), {flag(), "-O2", "-c", "a.c"});
    const Finished finished = run(compiler("pic32", flags));
    INFO(finished.errors);
    REQUIRE(finished.status == 0);
    return finished.errors;
  }

  std::string object() const { return read_bytes(folder / "a.o"); }
  std::string code() const { return must_run({binutil(target("pic32"), "objdump"), "-d", folder / "a.o"}); }
  Outcome summary(const std::string& path = "") const { return whittle({"summary", folder / path}); }
  std::string flag() const { return "-B" + (home / "wrapper").string(); }

  /// Installs a shell script in the project's folder.
  std::string script(const std::string& name, const std::string& text) const {
    fs::remove(folder / name);
    fs::permissions(folder.write(name, "#!/bin/sh\n" + text + "\n"), fs::perms::owner_all);
    return folder / name;
  }

  /// Uses an installation whose programs can be replaced, in the folder "home".
  void copy_whittle() {
    fs::create_directories(folder / "home/wrapper");
    for (const char* name : {"whittle", "whittle-solver", "wrapper/as"})
      fs::copy_file(home / name, folder / "home" / name);
    fs::create_directory_symlink(home / "isa-specs", folder / "home/isa-specs");
    home = folder / "home";
  }

  ScratchFolder folder;
  Command environment;
  fs::path home = program_folder();
};

/// The words of the row of a summary that starts with `source`.
std::vector<std::string> row_of(const Outcome& summary, const std::string& source) {
  for (const std::string& line : split(summary.out, "\n")) {
    if (line.starts_with(source + ' ')) return split(line, " ");
  }
  throw std::runtime_error("no row for " + source + " in:\n" + summary.out);
}

}  // namespace

TEST_CASE("one flag puts whittle into a build, whose program does what it did") {
  const auto [name, flags] = GENERATE(table<std::string, Command>({
      {"pic32", {"-O2", "-g", "-pipe"}},
      {"pic32", {"-O2", "-flto", "-g"}},
      {"rv32imac", {"-Os", "-pipe", "-ffunction-sections", "-Wl,--gc-sections"}},
      {"rv64gc", {"-O2", "-g", "-mcmodel=medany"}},
      {"arm9", {"-O2", "-g"}},
      {"arm9-thumb", {"-Os", "-flto=2", "-pipe"}},
      {"esp8266", {"-O2", "-mlongcalls", "-mtext-section-literals"}},
  }));
  const Project project;
  const std::string runtime = source_path("bench/programs/runtime");
  Command command = Project::compiler(name, flags);
  command.insert(command.end(),
                 {"-B", std::string(trim(whittle({"wrapper"}).out)), "-nostdlib", "-static", "-Wl,-e,_start", "a.c",
                  "main.c", runtime + "/check.c", runtime + "/start.S", "-o", "program"});
  project.must(command);
  CHECK(emulate(target(name), project.folder / "program").output == "result 000000fc\n");
  const Outcome summary = project.summary("program");
  INFO(summary.out);
  CHECK(summary.status == 0);
  const std::vector<std::string> row = row_of(summary, flags[1].starts_with("-flto") ? "<artificial>" : "main.c");
  CHECK(row.at(1) == name);
  CHECK(row.at(2) == (flags[0] == "-Os" ? "size" : "speed"));
  CHECK(row.at(4) != "0");
  CHECK(fs::is_empty(project.folder / "tmp"));
}

TEST_CASE("make and CMake projects need no change") {
  const Project project;
  const Command flags = Project::compiler("pic32", {"-O2", "-pipe", project.flag()});
  const std::string cflags = fmt::format("\"{}\"", fmt::join(flags.begin() + 1, flags.end(), "\" \""));
  SECTION("make") {
    project.folder.write("Makefile", "all: a.o main.o start.o\n");
    fs::copy_file(source_path("bench/programs/runtime/start.S"), project.folder / "start.S");
    project.must({"make", "-j3", "CC=" + flags[0], "CFLAGS=" + cflags, "ASFLAGS=" + cflags});
    CHECK(has(project.summary().out, "start.o: not from a compiler, so left alone"));
  }
  SECTION("CMake") {
    project.folder.write("CMakeLists.txt",
                         "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nadd_library(p a.c main.c)\n");
    project.must({WHITTLE_CMAKE, "-B", "out", "-G", "Unix Makefiles", "-DCMAKE_SYSTEM_NAME=Generic",
                  "-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY", "-DCMAKE_C_COMPILER=" + flags[0],
                  "-DCMAKE_C_FLAGS=" + cflags});
    project.must({WHITTLE_CMAKE, "--build", "out", "-j", "2"});
  }
  const Outcome summary = project.summary();
  INFO(summary.out);
  CHECK(summary.status == 0);
  CHECK(row_of(summary, "in all").at(2) == "3");
  CHECK(row_of(summary, "main.c").at(4) != "0");
}

TEST_CASE("a summary notices what has bypassed whittle") {
  const Project project;
  CHECK(project.summary().status == 1);
  project.compile();
  CHECK(project.summary().status == 0);
  project.must(Project::compiler("pic32", {project.flag() + "-mistyped", "-c", "main.c"}));
  const Outcome summary = project.summary();
  CHECK(summary.status == 1);
  CHECK(has(summary.out, "main.o: BYPASSED whittle"));
  CHECK(project.summary("a.c").status == 2);

  // The code of link-time optimization is made by the link, which needs the flag too.
  project.must(Project::compiler("pic32", {project.flag(), "-flto", "-c", "a.c"}));
  project.must(Project::compiler("pic32", {"-flto", "-nostdlib", "-static", "-Wl,-e,times42", "a.o", "-o", "program"}));
  CHECK(has(project.summary("program").out, "program: BYPASSED whittle"));
}

TEST_CASE("the wrapper's options come from the compiler, then a file, then the environment") {
  Project project;
  const auto goal_and_changes = [&](const Command& flags = {}) {
    CHECK(project.compile(flags).empty());
    const std::vector<std::string> row = row_of(project.summary(), "a.c");
    return row.at(2) + ' ' + row.at(4);
  };
  CHECK(goal_and_changes() == "speed 1");
  CHECK(goal_and_changes({"-Os"}).starts_with("size"));
  project.folder.write(".whittle", "--goal length --skip 'times*'\n");
  CHECK(goal_and_changes() == "length 0");
  project.environment = {"WHITTLE_FLAGS=--goal size"};
  CHECK(goal_and_changes() == "size 0");
  project.environment = {"WHITTLE_CONFIG=/dev/null", "WHITTLE_FLAGS=--effort 30"};
  CHECK(goal_and_changes() == "speed 1");
}

TEST_CASE("a debug build is left alone without a warning, and the summary says so") {
  Project project;
  const Command level = GENERATE(Command{}, Command{"-O2", "-O0"}, Command{"-Og", "-pipe"});
  const auto code_with = [&](Command flags) {
    flags.insert(flags.end(), level.begin(), level.end());
    flags.insert(flags.end(), {"-g", "-c", "a.c"});
    project.must(Project::compiler("pic32", flags));
    return project.code();
  };
  const std::string original = code_with({});
  CHECK(code_with({project.flag()}) == original);
  const Outcome summary = project.summary();
  CHECK(summary.status == 0);
  CHECK(has(summary.out, "a.c: a debug build (-O"));
  CHECK_FALSE(has(summary.out, "BYPASSED"));
  project.environment = {"WHITTLE_FLAGS=--optimize-debug-builds"};
  CHECK(code_with({project.flag()}) != original);
}

TEST_CASE("link-time optimization goes by the options of the objects") {
  const Project project;
  const auto link = [&](Command compiling, Command linking) {
    compiling.insert(compiling.end(), {"-flto", "-c", "a.c"});
    project.must(Project::compiler("pic32", compiling));
    project.must({"mipsel-linux-gnu-gcc-ar", "rc", "lib.a", "a.o"});
    linking.insert(linking.begin(),
                   {project.flag(), "-flto", "-nostdlib", "-static", "-Wl,-e,times42", "lib.a", "-o", "program"});
    const Finished finished = project.run(Project::compiler("pic32", linking));
    return finished.errors + project.summary("program").out;
  };
  CHECK(link({"-O2"}, {}).starts_with("source "));
  CHECK(link({"-O2"}, {"-O0", "-flto-partition=none"}).starts_with("source "));
  CHECK(has(link({"-Os"}, {"-flto=2"}), " size "));
  CHECK(link({}, {"-O2"}).starts_with("<artificial>: a debug build (-O0)"));
  CHECK(has(link({"-O2", "-fnon-call-exceptions"}, {"-O2"}), "left as the compiler made it: -fnon-call-exceptions"));
}

TEST_CASE("a summary names the skip patterns that match nothing in the whole build") {
  const Project project;
  project.folder.write(".whittle", "--effort 5 --skip times42,twice,thrice");
  project.must(Project::compiler("pic32", {project.flag(), "-O2", "-c", "a.c", "main.c"}));
  const Outcome summary = project.summary();
  CHECK(row_of(summary, "a.c").at(5) == "1");
  CHECK(has(summary.out, "--skip 'thrice' matches no function"));
  CHECK_FALSE(has(summary.out, "--skip 'twice'"));
}

TEST_CASE("in a build, code stays constant-time unless the user says otherwise") {
  Project project;
  project.copy_whittle();
  project.script("home/whittle", R"(printf '%s\n' "$@" >words; exit 1)");
  const auto is_constant_time = [&] {
    project.compile();
    std::ostringstream help;
    return cli::parse_arguments(split(read_text(project.folder / "words"), "\n"), help)
        .value_or(cli::Arguments())
        .constant_time;
  };
  CHECK(is_constant_time());
  project.environment = {"WHITTLE_FLAGS=--no-constant-time"};
  CHECK_FALSE(is_constant_time());
}

TEST_CASE("the wrapper keeps off the registers that the compiler keeps off") {
  const Project project;
  project.folder.write("a.c",
                       "int f(int x, int y) { int a = x + y, b = x ^ y; return (a << 3) - (b >> 1) + (a & b); }");
  project.folder.write(".whittle", "--effort 30 --optimize-debug-builds");
  Command fixed{"-O0"};
  for (int number = 6; number < 16; ++number) fixed.push_back(fmt::format("-ffixed-{}", number));
  fixed.insert(fixed.end(), {"-ffixed-t8", "-ffixed-$25"});
  CHECK(project.compile(fixed).empty());
  CHECK(row_of(project.summary(), "a.c").at(4) == "1");
  CHECK_FALSE(std::regex_search(project.code(), std::regex("[\t,](a[23]|t\\d)\\b")));
}

TEST_CASE("a rebuild takes its result from the cache, for as long as nothing that went into it changes") {
  Project project;
  project.environment = {"WHITTLE_AS=" + project.script("as", fmt::format("echo >>calls; exec {} \"$@\"",
                                                                          binutil(target("pic32"), "as")))};
  const auto is_hit = [&](const Command& flags = {}) {
    fs::remove(project.folder / "calls");
    CHECK(project.compile(flags).empty());
    return read_text(project.folder / "calls").size() == 1;
  };
  CHECK_FALSE(is_hit());
  const std::string first = project.object();
  CHECK(is_hit());
  CHECK(project.object() == first);
  CHECK(is_hit({"-DUNUSED", "-pipe"}));
  CHECK_FALSE(is_hit({"-ffixed-t7"}));

  fs::remove_all(project.folder / "cache");
  project.environment.emplace_back("WHITTLE_FLAGS=-j 2");
  CHECK_FALSE(is_hit());
  CHECK(project.object() == first);

  const std::string spec = "format = 1\n[target]\nextends = \"pic32\"\n";
  project.folder.write("mine.toml", spec);
  project.folder.write(".whittle", "--effort 5 --spec mine.toml");
  CHECK_FALSE(is_hit());
  CHECK(is_hit());
  project.folder.write("mine.toml", spec + "description = \"another\"\n");
  CHECK_FALSE(is_hit());
  project.script("as", fmt::format("echo >>calls\n\nexec {} \"$@\"", binutil(target("pic32"), "as")));
  CHECK_FALSE(is_hit());
}

TEST_CASE("a cached result goes when a file appears where none was found before") {
  Project project;
  for (const char* name : {"one", "two"}) fs::create_directory(project.folder / name);
  const auto builds_anew = [&](const Command& flags) {
    const std::string before = fs::exists(project.folder / "a.o") ? project.object() : "";
    CHECK(project.compile(flags).empty());
    return project.object() != before;
  };
  SECTION("an included file") {
    project.folder.write("a.c",
                         R"(__asm__(".include \"k.inc\""); extern char K[]; int f(void) { return (int)K * 3 + 1; })");
    project.folder.write("two/k.inc", ".equ K, 6\n");
    CHECK(builds_anew({"-Wa,-Ione,-Itwo"}));
    project.folder.write("one/k.inc", ".equ K, 7\n");
    CHECK(builds_anew({"-Wa,-Ione,-Itwo"}));
    CHECK(has(project.code(), "v0,22"));
  }
  SECTION("included bytes") {
    project.folder.write("a.c", R"(__asm__(".text; .incbin \"k.bin\", 0"); int f(int x) { return x * 42; })");
    const auto bytes = [&] {
      CHECK(project.compile({"-Wa,-Ione,-Itwo"}).empty());
      return std::stoi(row_of(project.summary("a.o"), "a.c").at(6));
    };
    project.folder.write("two/k.bin", std::string(16, 'x'));
    const int first = bytes();
    project.folder.write("one/k.bin", std::string(48, 'x'));
    CHECK(bytes() == first + 32);
  }
  SECTION("an assembler") {
    CHECK(builds_anew({"-Bone"}));
    project.script("one/as", fmt::format("exec {} --defsym other=1 \"$@\"", binutil(target("pic32"), "as")));
    CHECK(builds_anew({"-Bone"}));
  }
}

TEST_CASE("a result is not cached if a file changes while whittle works on it") {
  Project project;
  project.copy_whittle();
  project.script("home/whittle",
                 fmt::format("'{}' \"$@\" && echo '.equ K, 7' >k.inc", (program_folder() / "whittle").string()));
  project.folder.write("a.c",
                       R"(__asm__(".include \"k.inc\""); extern char K[]; int f(void) { return (int)K * 3 + 1; })");
  project.folder.write("k.inc", ".equ K, 6\n");
  CHECK(project.compile().empty());
  CHECK(project.compile().empty());
  CHECK(has(project.code(), "v0,22"));
}

TEST_CASE("a build may run on rules alone, and follows a change of them") {
  const Project project;
  const auto write_rule = [&](const std::string& replacement) {
    project.folder.write("r.toml", fmt::format(R"rules(format = 1
      target = "pic32"
      [[rule]]
      name = "times5"
      match = ["sll %d, %s, 2", "addu %d, %d, %s", "sll %d, %d, 2", "addu %d, %d, %s"]
      replace = ["li %d, {}", "mul %d, %s, %d"]
      when = ["%d != %s", "dead(hi)", "dead(lo)"])rules",
                                               replacement));
  };
  project.folder.write(".whittle", "--rules-only --rules r.toml --goal size --no-constant-time\n");
  write_rule("21");
  CHECK(project.compile().empty());
  CHECK(has(project.code(), "v0,21"));
  write_rule("22");
  CHECK(has(project.compile(), "r.toml:3: rule 'times5' is wrong"));
  CHECK_FALSE(has(project.code(), "mul"));
}

TEST_CASE("a full cache drops its oldest results, and a damaged one is done without") {
  const Project project;
  const wrapper::Cache cache(project.folder / "small", 100'000);
  for (const std::string key : {"a", "b", "c"}) cache.keep(key, {.assembly = key + std::string(35'000, ' ')});
  CHECK_FALSE(cache.find("a"));
  CHECK(cache.find("c").value_or(wrapper::Cache::Entry()).assembly.starts_with("c"));

  project.compile();
  const std::string first = project.object();
  project.folder.write("cache/builds-2.sqlite", std::string(5000, 'x'));
  CHECK(has(project.compile(), "warning: a.o: the cache is not used"));
  CHECK(project.object() == first);
}

TEST_CASE("if whittle fails, the build gets the original code and a warning") {
  Project project;
  project.must(Project::compiler("pic32", {"-O2", "-c", "a.c"}));
  const std::string original = project.object();
  const auto falls_back = [&](const std::string& cause, const Command& flags = {}) {
    const std::string warning = project.compile(flags);
    INFO(warning);
    CHECK(warning.starts_with("whittle: warning: a.o: left as the compiler made it: "));
    CHECK(has(warning, cause));
    CHECK(project.object() == original);
    CHECK(fs::is_empty(project.folder / "tmp"));
  };
  for (const auto& [setting, cause] :
       std::map<std::string, std::string>{{"WHITTLE_FLAGS=--efort 3", "did you mean '--effort'"},
                                          {"WHITTLE_FLAGS=--time 3", "give --effort"},
                                          {"WHITTLE_FLAGS=--skip 'a", "quote"},
                                          {"WHITTLE_CONFIG=absent", "absent: cannot read"}}) {
    project.environment = {setting};
    falls_back(cause);
  }
  project.environment.clear();
  falls_back("-fcall-used-s0", {"-fcall-used-s0"});
  falls_back("does not know what -Wa,--reduce-memory-overheads", {"-Wa,--reduce-memory-overheads"});
  project.copy_whittle();
  project.script("home/whittle", "mktemp -d >/dev/null; kill -KILL $$");
  falls_back("whittle crashed", {"-pipe"});
  fs::remove(project.folder / "home/whittle");
  falls_back("home/whittle");
}

TEST_CASE("a machine that is no target gets one warning for each build") {
  const Project project;
  project.folder.write(
      "Makefile", fmt::format("all: 1.o 2.o 3.o\n%.o: a.c\n\t@arm-none-eabi-gcc {} -mcpu=cortex-a9 -O2 -c $< -o $@\n",
                              project.flag()));
  for (int build = 0; build < 2; ++build) {
    const Finished finished = project.run({"make", "-B", "-r", "-j2"});
    INFO(finished.errors);
    CHECK(finished.status == 0);
    CHECK(split(finished.errors, "\n").size() == 1);
    CHECK(has(finished.errors, "cortex-a9"));
    CHECK(has(finished.errors, "--spec"));
  }
}

TEST_CASE("the assembler's own errors reach the user") {
  const Project project;
  project.folder.write("a.c", "void f(void) { __asm__(\"frobnicate\"); }");
  const Finished wrong = project.run(Project::compiler("pic32", {project.flag(), "-O2", "-c", "a.c"}));
  CHECK(wrong.status == 1);
  CHECK(has(wrong.errors, "Error: unrecognized opcode `frobnicate'"));
}

TEST_CASE("new code keeps to the instructions that the build's flags allow") {
  const Project project;
  project.folder.write("a.c", "int f(int x) { return x * 1234; }");
  project.folder.write(".whittle", "--effort 100 --goal length --no-constant-time");
  const auto multiplies = [&](const std::string& machine) {
    project.must({"riscv64-unknown-elf-gcc", project.flag(), machine, "-mabi=ilp32", "-O2", "-c", "a.c"});
    return has(must_run({"riscv64-unknown-elf-objdump", "-d", project.folder / "a.o"}), "mul");
  };
  CHECK(multiplies("-march=rv32im"));
  CHECK_FALSE(multiplies("-march=rv32i"));

  project.folder.write("a.c", "int f(int x) { return x * 42; } int g(int x, int y) { return (x ^ y) + (x & y) * 2; }");
  project.must({"arm-none-eabi-gcc", project.flag(), "-mcpu=cortex-m0plus.small-multiply", "-O2", "-c", "a.c"});
  const std::string code = must_run({"arm-none-eabi-objdump", "-d", project.folder / "a.o"});
  CHECK_FALSE(has(code, "mul"));
  CHECK_FALSE(has(code, "eor"));
}

TEST_CASE("Clang can use the wrapper in place of its own assembler") {
  const Project project;
  project.folder.write(".whittle", "--effort 30 --optimize-debug-builds");
  project.must({"clang-22", "--target=mipsel-linux-gnu", "-fno-integrated-as", project.flag(), "-O0", "-c", "a.c"});
  CHECK(row_of(project.summary(), "a.c").at(4) == "1");
}

TEST_CASE("a build leaves no solver running, and does not trust one that has crashed") {
  Project project;
  project.folder.write(
      "a.c",
      "unsigned f(unsigned x, unsigned y, unsigned z) { return (x * y & 1) > (x & 1) ? y : z + (x / (y | 1) > x); }");
  project.copy_whittle();
  project.script("home/whittle-solver",
                 fmt::format("echo $$ >>solvers; exec '{}' \"$@\"", (program_folder() / "whittle-solver").string()));
  project.folder.write(".whittle", "--effort 200");
  CHECK(project.compile().empty());
  for (const std::string& process : split(read_text(project.folder / "solvers"), "\n"))
    CHECK_FALSE(fs::exists("/proc/" + process));
  CHECK(fs::is_empty(project.folder / "tmp"));
  project.script("home/whittle-solver", "exit 1");
  CHECK(has(project.compile(), "left as the compiler made it"));
}

TEST_CASE("an installation works from any folder, and may be moved") {
  Project project;
  project.must({WHITTLE_CMAKE, "--install", program_folder(), "--prefix", project.folder / "first"});
  const fs::path prefix = project.folder / "a prefix";
  fs::rename(project.folder / "first", prefix);
  CHECK(fs::canonical(prefix / "libexec/whittle/isa-specs") == fs::canonical(prefix / "share/whittle/isa-specs"));
  CHECK(has(project.run({prefix / "bin/whittle", "opt", "a.c", "-t", "pic32", "--effort", "50"}).output,
            "proved equivalent"));
  project.home = fs::path(trim(project.run({prefix / "bin/whittle", "wrapper"}).output)) / "..";
  CHECK(project.compile().empty());
  CHECK(project.summary("a.o").status == 0);

  const std::string page = read_text(prefix / "share/man/man1/whittle.1");
  CHECK(has(page, "whittle isa show"));
  CHECK(has(page, "\\-\\-goal\\fR \\fI\\&speed|size|length"));
  CHECK_FALSE(has(page, "wrapped"));
  const auto offers = [&](const Command& typed) {
    Command command{
        "bash", "-c",
        R"(source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _whittle "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}")",
        prefix / "share/bash-completion/completions/whittle", prefix / "bin/whittle"};
    command.insert(command.end(), typed.begin(), typed.end());
    return project.run(command).output;
  };
  CHECK(offers({"su"}) == "summary\n");
  CHECK(offers({"isa", "s"}) == "show\n");
  CHECK(offers({"opt", "a.c", "--go"}) == "--goal\n");
  CHECK(offers({"opt", "--goal", "s"}) == "speed size\n");
  CHECK(offers({"run", "-t", "esp"}) == "esp32 esp8266\n");
  CHECK(offers({"opt", "a"}) == "\n");
}

}  // namespace whittle::test
