// What a debugger is told about the variables of changed code.

#include <thread>

#include "common/tools.hpp"
#include "support/text.hpp"

namespace whittle::test {
namespace {

/// tests/data/watched.c, before and after `opt`.
class Watched {
 public:
  Watched(const std::string& target_name, bool is_clang, const std::string& flags)
      : machine_(target(target_name)), is_clang_(is_clang) {
    compile(split_words(flags), source_path("tests/data/watched.c"), {"-S", "-o", scratch_ / "old.s"});
    before = read_text(scratch_ / "old.s");
  }

  std::string optimized() const {
    const Outcome outcome =
        whittle({"opt", scratch_.write("old.s", before), "-t", machine_.name, "--effort", "10", "--memory", "plain",
                 "--live-out", machine_.isa->registers[machine_.abi.results[0]].name, "-o", "-"});
    REQUIRE(outcome.status == 0);
    REQUIRE(outcome.out != before);
    return outcome.out;
  }

  std::string object_of(const std::string& text) const {
    compile({}, scratch_.write("a.s", text), {"-c", "-o", scratch_ / "a.o"});
    return scratch_ / "a.o";
  }

  /// Each `name=value` that GDB shows, in any frame and at any instruction.
  std::set<std::string> shown(const std::string& text) const {
    const ScratchFolder folder;
    const std::string socket = folder / "socket";
    gcc(machine_, {object_of(text), "-Wl,-e,begin", "-o", folder / "program"});
    Command emulator = emulator_of(machine_);
    emulator.insert(emulator.end(), {"-g", socket, folder / "program"});
    const Isolated running(emulator, folder / ".");
    while (!std::filesystem::exists(socket) && !running.status())
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    const std::string script = folder.write("script", "target remote " + socket + R"(
set print entry-values no
while $pc != (unsigned) &finish
  backtrace full 2
  stepi
end
kill
)");
    const std::string said = must_run({"gdb-multiarch", "-nx", "-batch", "-x", script, folder / "program"});
    std::set<std::string> found;
    const std::regex value(R"((\w+) ?= ?(\d+|<error))");
    const std::vector<std::string> lines = split(said, "\n");
    for (const std::string& line : std::set(lines.begin(), lines.end())) {
      for (std::sregex_iterator match(line.begin(), line.end(), value), end; match != end; ++match)
        found.insert((*match)[1].str() + '=' + (*match)[2].str());
    }
    return found;
  }

  std::string before;

 private:
  void compile(Command flags, const std::string& file, const Command& more) const {
    flags.insert(flags.end(), {"-w", file});
    flags.insert(flags.end(), more.begin(), more.end());
    if (!is_clang_) {
      gcc(machine_, flags);
      return;
    }
    flags.insert(flags.begin(), machine_.tools.clang_flags.begin(), machine_.tools.clang_flags.end());
    flags.insert(flags.begin(), "clang-22");
    must_run(flags);
  }

  const isa::Target& machine_;
  bool is_clang_;
  ScratchFolder scratch_;
};

std::vector<std::string> only_in(const std::set<std::string>& these, const std::set<std::string>& others) {
  std::vector<std::string> rest;
  std::ranges::set_difference(these, others, std::back_inserter(rest));
  return rest;
}

/// The offset and the tag of each entry, as readelf finds them.
std::vector<std::string> entries_of(const std::string& object) {
  const Finished dump = run_program({"readelf", "--debug-dump=info,no-follow-links", object});
  std::vector<std::string> entries;
  for (const std::string& line : split(dump.output, "\n")) {
    if (has(line, "(DW_TAG_")) entries.push_back(line.substr(0, line.find(':')) + line.substr(line.find('(')));
  }
  return entries;
}

}  // namespace

TEST_CASE("a debugger shows no value that a variable never had") {
  const auto [name, is_clang, flags] = GENERATE(table<std::string, bool, std::string>({
      {"rv32imac", false, "-O0 -gdwarf-5"},
      {"rv32imac", false, "-Og -gdwarf-5"},
      {"rv64gc", false, "-Og -gdwarf-5"},
      {"arm9", false, "-O2 -gdwarf-4"},
      {"arm9", true, "-O2 -gdwarf-5"},
  }));
  INFO(name << ' ' << flags);
  const Watched program(name, is_clang, flags);
  const std::string after = program.optimized();
  const std::set<std::string> true_values = program.shown(program.before);
  const std::set<std::string> shown = program.shown(after);
  const std::vector<std::string> wrong = only_in(shown, true_values);
  CAPTURE(wrong);
  CHECK(wrong.empty());
  CHECK(shown.contains("calls=700"));
  // Arguments are known on entry, and so is all that comes before the first change.
  if (!has(flags, "-O0")) CHECK(shown.contains("seed=19088743"));
  if (name != "arm9" || is_clang) return;
  // With the places left as they were, this test would fail.
  const auto start = [](const std::string& text) { return text.find("\t.section\t.debug_info"); };
  const std::string with_old_places = after.substr(0, start(after)) + program.before.substr(start(program.before));
  CHECK(!only_in(program.shown(with_old_places), true_values).empty());
}

TEST_CASE("the entries of debug information keep their offsets") {
  const auto [name, is_clang, flags] = GENERATE(table<std::string, bool, std::string>({
      {"m4k-be", false, "-O0 -gdwarf-2"},
      {"esp8266", false, "-O2 -g3 -ffunction-sections"},
      {"rv32imac", false, "-O2 -gdwarf-5 -gsplit-dwarf"},
      {"arm9-thumb", false, "-O2 -gdwarf-4 -gsplit-dwarf"},
      {"cortex-m4", false, "-O2 -g"},
      {"pic32", true, "-O0 -gdwarf-4"},
      {"arm9", true, "-O2 -gdwarf-4 -ffunction-sections"},
  }));
  INFO(name << ' ' << flags);
  Watched program(name, is_clang, flags);
  // After so high a code, those of new abbreviations take two bytes.
  if (const size_t table = program.before.find("debug_abbrev0:\n"); table != std::string::npos && !has(flags, "split"))
    program.before.insert(program.before.find('\n', table), "\n\t.uleb128 200, 0x34\n\t.byte 0, 0, 0");
  const std::string after = program.optimized();
  const auto notes = [](const std::string& text) {
    return text.substr(std::min(text.find("\t.section\t.debug_info"), text.find("\t.section\t.debug_loc")));
  };
  CHECK(notes(after) != notes(program.before));
  const std::vector<std::string> entries = entries_of(program.object_of(program.before));
  CHECK(entries.size() > 20);
  CHECK(entries_of(program.object_of(after)) == entries);
  if (is_clang) must_run({"llvm-dwarfdump-22", "--verify", program.object_of(after)});
}

}  // namespace whittle::test
