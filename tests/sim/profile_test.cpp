#include "sim/profile.hpp"

#include "common/tools.hpp"

namespace whittle::test {

TEST_CASE("a profile gives the counts of each step, whether the run was of sources or of a linked program") {
  const isa::Target& machine =
      target(GENERATE("pic32", "rv32imac", "rv64gc", "arm9", "arm9-thumb", "cortex-m4", "esp8266"));
  const std::string level = GENERATE("-O0", "-O2");
  const ScratchFolder scratch;
  const std::string source = scratch.write("a.c", R"(
    volatile unsigned sum;
    __attribute__((noipa)) void rare(void) { sum ^= 0x12345678; }
    void never(void) { sum = 1; }
    int main(void) {
      for (unsigned i = 0; i < 100; ++i) {
        if (sum == 77) never();
        if ((i & 15) == 3) rare(); else sum += 2;
      }
      return 0;
    })");
  const std::string assembly = scratch / "a.s";
  const std::string start = source_path("bench/programs/runtime/start.S");
  gcc(machine, {level, "-fno-inline", "-S", source, "-o", assembly});
  gcc(machine, {assembly, start, "-Wl,-e,_start,--relax", "-o", scratch / "program"});
  const auto module = module_of(machine, read_text(assembly));
  const auto counts_after_running = [&](const std::string& input) {
    REQUIRE(whittle({"run", input, "-t", machine.name, "--profile", scratch / "profile"}).status == 0);
    const sim::Profile profile = sim::Profile::parse("profile", read_text(scratch / "profile"));
    CHECK(profile.text() == read_text(scratch / "profile"));
    CHECK_FALSE(profile.counts_of(*module->find("never")));
    std::map<std::string, std::vector<std::pair<uint64_t, uint64_t>>> all;
    for (const std::string name : {"main", "rare"}) {
      const auto counts = profile.counts_of(*module->find(name));
      REQUIRE(counts);
      for (const auto& [runs, taken] : counts.value_or(std::vector<sim::Profile::Count>()))
        all[name].emplace_back(runs, taken);
    }
    return all;
  };
  INFO(machine.name << level);
  auto counts = counts_after_running(assembly);
  CHECK(counts == counts_after_running(scratch / "program"));
  CHECK(counts["rare"][0].first == 7);
  CHECK(std::ranges::count(counts["main"], std::pair<uint64_t, uint64_t>(93, 0)) > 0);
}

TEST_CASE("opt says so if a profile is stale, damaged or of a later format") {
  const auto [text, status, message] = GENERATE(table<std::string, int, std::string>({
      {"\xEF\xBB\xBFwhittle profile 1\r\nfunction f cycles 3\r\n addi 1 0\r\n jalr 1 1\r\n", 0, ""},
      {"whittle profile 1\nfunction f cycles 3\n lw 1 0\n", 0, "the profile of f is of other code"},
      {"whittle profile 1\nfunction f cycles 3\n\n lw 1 2\n", 2, "profile:4: expected"},
      {"whittle profile 2\n", 2, "a profile of format 2"},
      {"", 2, "not a profile"},
  }));
  const ScratchFolder scratch;
  const Outcome outcome = whittle({"opt", scratch.write("a.s", "f: addi a0, a0, 1; ret"), "-t", "rv32im", "--effort",
                                   "1", "--profile", scratch.write("profile", text)});
  INFO(outcome.errors);
  CHECK(outcome.status == status);
  CHECK(has(outcome.errors, message));
  CHECK(outcome.errors.empty() == message.empty());
}

}  // namespace whittle::test
