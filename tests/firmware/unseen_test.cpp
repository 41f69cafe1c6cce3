// Programs that depend on something which their assembly does not show.
//
// Each file of tests/data/unseen starts with a comment that lists its targets, and perhaps flags. Its half under
// -DOTHER bypasses whittle, and `run()` must give 0.

#include "common/tools.hpp"
#include "support/text.hpp"

namespace whittle::test {
namespace {

struct UnseenCase {
  std::string path;
  std::string target;
  Command flags;
};

std::vector<UnseenCase> unseen_cases() {
  std::vector<UnseenCase> cases;
  for (const std::filesystem::path& path : matching_files(source_path("tests/data/unseen"), "*.c")) {
    const std::string whole = source_path("tests/data/unseen/" + path.string());
    const std::string heading = split(read_text(whole), "\n").at(0);
    const std::vector<std::string> parts = split(heading.substr(0, heading.rfind("*/")), ":;");
    for (const std::string& name : split(parts.at(1), " "))
      cases.push_back({.path = whole, .target = name, .flags = parts.size() > 3 ? split(parts[3], " ") : Command()});
  }
  return cases;
}

/// Builds a case with some waste beside it, so that leaving the whole file alone does not pass.
class UnseenProgram {
 public:
  explicit UnseenProgram(UnseenCase of) : case_(std::move(of)), machine_(target(case_.target)) {
    compile({"-DOTHER", "-fno-lto", "-c", case_.path, "-o", path("other.o")});
    waste_ = run({source}).second;
  }

  std::string path(const std::string& name) const { return scratch_ / name; }

  void compile(const Command& more) const {
    Command arguments{"-O2", "-w", "-Wno-psabi"};
    for (const Command& part : {case_.flags, more}) arguments.insert(arguments.end(), part.begin(), part.end());
    gcc(machine_, arguments);
  }

  void check(const Command& inputs) const {
    const auto [status, waste] = run(inputs);
    CHECK(status == 0);
    CHECK(waste < waste_);
  }

  void optimize(const std::string& input, const Command& flags) const {
    Command words{"opt", input, "-t", case_.target, "--effort", "60", "-j", "1", "-o", path("new.s"), "--"};
    words.insert(words.end(), flags.begin(), flags.end());
    const Outcome outcome = whittle(words);
    INFO(outcome.errors);
    REQUIRE(outcome.status == 0);
  }

 private:
  /// The exit status, and the instructions of the waste.
  std::pair<int, size_t> run(Command inputs) const {
    inputs.insert(inputs.end(), {source_path("tests/data/unseen/start.S"), path("other.o"),
                                 "-Wl,-u,run,--no-warn-mismatch", "-lgcc", "-o", path("program")});
    compile(inputs);
    const std::vector<std::string> lines =
        split(must_run({binutil(machine_, "objdump"), "--disassemble=waste", path("program")}), "\n");
    return {emulate(machine_, path("program")).status, std::ranges::count_if(lines, [](const std::string& line) {
              return has(line, ":\t") && !has(line, "nop");
            })};
  }

  UnseenCase case_;
  const isa::Target& machine_;
  ScratchFolder scratch_;
  size_t waste_ = 0;

 public:
  const std::string source =
      scratch_.write("main.c", fmt::format("#include \"{}\"\n__attribute__((used)) unsigned waste(unsigned x, unsigned "
                                           "y) {{ return (x ^ y) + ((x & y) << 1); }}\n",
                                           case_.path));
};

}  // namespace

TEST_CASE("code that depends on what its assembly does not show still works") {
  const ScratchFolder cache;
  setenv("WHITTLE_CACHE", (cache / "").c_str(), 1);
  const std::vector<UnseenCase> cases = unseen_cases();
  REQUIRE(cases.size() > 30);
  for (const UnseenCase& one : cases) {
    INFO(one.path << " on " << one.target);
    const UnseenProgram program(one);
    {
      INFO("through the wrapper");
      program.check({"-B" + (program_folder() / "wrapper/").string(), program.source});
    }
    {
      INFO("from C");
      program.optimize(program.source, one.flags);
      program.check({program.path("new.s")});
    }
    INFO("from assembly");
    program.compile({"-fno-lto", "-S", program.source, "-o", program.path("old.s")});
    program.optimize(program.path("old.s"), {});
    program.check({program.path("new.s")});
  }
  unsetenv("WHITTLE_CACHE");
}

TEST_CASE("a function that the linker replaces gets all of its arguments") {
  const UnseenProgram program({.path = source_path("tests/data/unseen/linked/replaced.c"),
                               .target = "rv32imac",
                               .flags = {GENERATE("-DALIAS", "-UALIAS")}});
  for (const bool has_facts : {true, false}) {
    if (!has_facts) program.compile({"-S", program.source, "-o", program.path("old.s")});
    program.optimize(has_facts ? program.source : program.path("old.s"), {});
    program.compile({"-c", program.path("new.s"), "-o", program.path("new.o")});
    must_run({binutil(target("rv32imac"), "objcopy"), "--weaken-symbol=send", program.path("new.o")});
    program.compile(
        {"-DREPLACEMENT", "-c", source_path("tests/data/unseen/linked/replaced.c"), "-o", program.path("send.o")});
    program.check({program.path("new.o"), program.path("send.o")});
  }
}

}  // namespace whittle::test
