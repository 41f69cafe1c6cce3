// The files of tests/data/released are as a release wrote or read them. They must never be edited.

#include <nlohmann/json.hpp>

#include "batch/job.hpp"
#include "common/test.hpp"
#include "isa/catalog.hpp"
#include "rules/check.hpp"
#include "rules/file.hpp"
#include "sim/profile.hpp"
#include "store/store.hpp"

namespace whittle::test {
namespace {

/// A copy of a release's files, since opening a store may write beside it.
class Released {
 public:
  Released() { std::filesystem::copy(source_path("tests/data/released/a6672bf"), scratch_ / ""); }
  std::string operator/(std::string_view name) const { return scratch_ / name; }
  std::string write(std::string_view name, std::string_view text) const { return scratch_.write(name, text); }

 private:
  ScratchFolder scratch_;
};

std::string output_of_whittle(const std::vector<std::string>& words) {
  const Outcome outcome = whittle(words);
  INFO(outcome.errors);
  REQUIRE(outcome.status == 0);
  return outcome.out;
}

/// Each value of `old` must be in `now`, which may have further keys.
void check_kept(const nlohmann::json& old, const nlohmann::json& now, const std::string& path = "") {
  INFO(path);
  if (old.is_object()) {
    for (const auto& [key, value] : old.items()) {
      INFO(key);
      REQUIRE(now.contains(key));
      // That release gave a worst path even for a loop, where it is no bound.
      if (key != "worst_cycles" || !now.at(key).is_null())
        check_kept(value, now.at(key), fmt::format("{}/{}", path, key));
    }
  } else if (old.is_array()) {
    REQUIRE(now.size() == old.size());
    for (size_t i = 0; i < old.size(); ++i) check_kept(old[i], now.at(i), fmt::format("{}/{}", path, i));
  } else if (old.is_number_float()) {
    CHECK(std::abs(now.get<double>() - old.get<double>()) < 1e-9);
  } else {
    CHECK(now == old);
  }
}

}  // namespace

TEST_CASE("released specs and targets give what they gave") {
  const Released files;
  output_of_whittle({"isa", "check", files / "tiny.isa", files / "tiny.toml", files / "avg.isa", files / "home.toml"});
  const auto mask_of = [&](const std::string& number) {
    return output_of_whittle({"run", files / "mask.s", "--spec", files / "tiny.isa", "--spec", files / "tiny.toml",
                              "-t", "tiny", "--args", number});
  };
  CHECK(has(mask_of("0x8000"), "r0 = -1 (0xffff)\n6 instructions, 7 cycles"));
  CHECK(has(mask_of("0x7fff"), "r0 = 0 "));
  CHECK(has(output_of_whittle({"run", files.write("avg.s", "f: avg a0, a0, a1; ret\n"), "--spec", files / "avg.isa",
                               "-t", "rv32im", "--args", "0xffffffff,0xfffffffd"}),
            "a0 = -2 "));

  const isa::Target home = isa::Catalog({files / "home.toml"}).target("home");
  CHECK(home.description == "RV32IM as my compiler uses it");
  CHECK(home.abi.arguments.size() == 4);
  CHECK(home.abi.results.size() == 1);
  CHECK(home.abi.scratch.size() == 7);
  CHECK(home.abi.saved.none());
  CHECK(home.abi.always_live.count() == 1);
  CHECK(home.abi.stack_grows_up);
  CHECK(home.abi.stack_alignment == 4);
  CHECK(module_of(home, read_text(files / "pair.s"))->function_names() ==
        std::vector<std::string>{"fn_pair", "fn_triple"});
  CHECK(has(output_of_whittle({"run", files / "pair.s", "--spec", files / "home.toml", "-t", "home", "-f", "fn_triple",
                               "--args", "5"}),
            "a0 = 15 (0xf)\n7 instructions, 9 cycles"));
}

TEST_CASE("a file that extends a built-in spec may call what a release defined there") {
  const ScratchFolder folder;
  const std::string spec = folder.write("pair.isa", R"isa(format 1
extend arm
in arm {
  insn "stpair {t:r}, [{n:r}]" [1110 01111111 n t 00001111 0001] store {
    store_word(n, t); store_half(n + 4, t); t := aligned(t, 4)
  }
})isa");
  const std::string code = folder.write(
      "pair.s", "f: sub sp, sp, #8; stpair r0, [sp]; ldrh r1, [sp, #4]; add r0, r0, r1; add sp, sp, #8; bx lr\n");
  CHECK(has(output_of_whittle({"run", code, "--spec", spec, "-t", "arm9", "--args", "0x10007"}), "(0x1000b)"));
}

TEST_CASE("a released store gives the report that it gave, and takes its job again") {
  const Released files;
  const auto report = [&] {
    return nlohmann::json::parse(output_of_whittle({"report", files / "job.db", "--format", "json"}));
  };
  nlohmann::json old_report = nlohmann::json::parse(read_text(files / "report.json"));
  // That release told fewer causes of misses apart.
  const auto cost_of_misses = [](const nlohmann::json& whole) {
    double sum = 0;
    for (const nlohmann::json& miss : whole.at("misses")) sum += miss.at("cost").get<double>();
    return nlohmann::json(sum);
  };
  check_kept(cost_of_misses(old_report), cost_of_misses(report()));
  old_report.erase("misses");
  check_kept(old_report, report());

  batch::Mistakes mistakes;
  const batch::Job job = batch::read_job(files / "job.toml", mistakes);
  mistakes.raise();
  REQUIRE(job.groups.size() == 1);
  CHECK(job.groups[0].options.effort == 100);
  CHECK(job.groups[0].goals == std::vector<std::string>{"speed", "size"});

  // A new result is no concern here, but it must get the name of the old one, which must stay.
  const auto contents = [&] { return store::Store(files / "job.db", store::Database::Open::Existing).contents(); };
  const store::Contents before = contents();
  REQUIRE(before.results.size() == 4);
  output_of_whittle({"batch", files / "job.toml", "--store", files / "job.db", "--effort", "1"});
  const store::Contents after = contents();
  REQUIRE(after.results.size() == 4);
  const store::Store opened(files / "job.db", store::Database::Open::Existing);
  for (size_t i = 0; i < before.results.size(); ++i) {
    const store::Result& old = before.results[i];
    CHECK(old.source.starts_with(read_text(files / "kernels.c")));
    CHECK(after.results[i].name == old.name);
    CHECK(after.results[i].effort == 1);
    CHECK(store::encode(opened.result(old.stamp.key)) == store::encode(old));
  }
}

TEST_CASE("released rule files are read whole, and still apply") {
  const Released files;
  for (const auto& [name, count] : std::map<std::string, size_t>{{"mined.toml", 1}, {"installed-pic32.toml", 121}}) {
    INFO(name);
    const rules::RuleSet rule_set = rules::read_rule_set(files / name, target(rules::target_of(files / name)));
    CHECK(rule_set.rules.size() == count);
    CHECK(rules::as_text(rule_set) == read_text(files / name));
    CHECK_NOTHROW(rules::require_proofs(rule_set, true));
  }
  CHECK(has(output_of_whittle({"rules", "check", files / "mined.toml"}), "1 proved, 0 refuted, 0 unknown"));
  CHECK(has(output_of_whittle({"opt", files / "kernels.c", "-t", "rv32imac", "-f", "add", "--rules",
                               files / "mined.toml", "--rules-only"}),
            "rule and-slli-xor-add-9f421 applied 1 time"));
}

TEST_CASE("a released profile is read whole, and still fits its function") {
  const Released files;
  const std::string text = read_text(files / "sum.profile");
  const sim::Profile profile = sim::Profile::parse("sum.profile", text);
  CHECK(profile.text() == text);
  const auto module =
      module_of(target("rv32imac"),
                "sum: mv a3, a0; blez a0, .L4; li a5, 0; li a0, 0; .L3: mul a4, a5, a5; addi a5, a5, 1\n"
                "add a0, a0, a4; bne a3, a5, .L3; ret; .L4: li a0, 0; ret");
  const std::vector<sim::Profile::Count> counts =
      profile.counts_of(*module->find("sum")).value_or(std::vector<sim::Profile::Count>());
  REQUIRE(counts.size() == 11);
  CHECK(counts[7].runs == 20);
  CHECK(counts[7].taken == 19);
  output_of_whittle(
      {"opt", files / "kernels.c", "-t", "rv32imac", "-f", "sum", "--effort", "1", "--profile", files / "sum.profile"});
}

}  // namespace whittle::test
