#include "misses/folder.hpp"

#include <fmt/ranges.h>

#include "batch/tools.hpp"
#include "misses/find_test.hpp"
#include "misses/suite_test.hpp"
#include "report/bug_report.hpp"
#include "report/wording.hpp"
#include "support/output_folder.hpp"

namespace whittle::misses {
namespace {

using report::as_markdown_text;
using report::Miss;
using report::name_for_test;

constexpr const char* kIndex = "README.md";

/// What one folder is about: a compiler's misses that differ only in their goals, such as a needless copy that costs
/// both bytes and cycles.
struct Distinct {
  std::vector<Miss*> misses;  ///< The costliest first.
  double share = 0;           ///< What they cost, as fractions of all code of their goals.
};

std::vector<Distinct> distinct_misses(const report::Study& study, std::vector<Miss>& misses) {
  std::map<std::string, double> totals;
  for (const report::Entry& entry : study.entries)
    totals[entry.result->name.goal] += report::cost_by(entry.result->name.goal, entry.function->original, false);
  const auto share_of = [&](const Miss* miss) { return miss->cost / totals.at(miss->goal); };
  std::map<std::pair<std::string, report::Cause>, Distinct> by_cause;
  for (Miss& miss : misses) {
    if (miss.compiler.empty()) continue;
    Distinct& distinct = by_cause[{miss.compiler, miss.cause}];
    distinct.misses.push_back(&miss);
    distinct.share += share_of(&miss);
    std::ranges::stable_sort(distinct.misses, std::greater(), share_of);
  }
  std::vector<Distinct> all;
  all.reserve(by_cause.size());
  for (auto& [cause, distinct] : by_cause) all.push_back(std::move(distinct));
  std::ranges::stable_sort(all, std::greater(), &Distinct::share);
  return all;
}

/// The name of a folder without its rank. It stays the same from run to run.
std::string stem_of(const Miss& miss) {
  constexpr size_t kLongest = 150;
  std::string words = lower(fmt::format("{} {} {}", name_for_test(miss.compiler), miss.cause.title,
                                        miss.cause.pattern.empty() ? miss.cause.pass : miss.cause.pattern));
  std::ranges::replace_if(words, std::not_fn(is_word), ' ');
  return fmt::to_string(fmt::join(split(words, " "), "-")).substr(0, kLongest);
}

std::string whittle_command(const batch::Unit& unit) {
  Command words{"whittle", "opt", std::string(report::kTestName), "-t", unit.target};
  const auto add = [&](const char* option, const std::string& value) {
    if (!value.empty()) words.insert(words.end(), {option, value});
  };
  for (const std::string& spec : unit.specs) add("--spec", std::filesystem::path(spec).filename());
  add("--cpu", unit.core);
  add("--cc", join_words(report::options_for_test(unit.compiler)));
  add("--goal", unit.name.goal);
  add("--effort", std::to_string(unit.options.effort));
  add("--passes", fmt::to_string(fmt::join(unit.options.passes, ",")));
  add("--memory", unit.options.memory);
  add("--reserve", fmt::to_string(fmt::join(unit.options.reserve, ",")));
  words.emplace_back(unit.options.constant_time ? "--constant-time" : "--no-constant-time");
  if (!unit.flags.empty()) words.emplace_back("--");
  words.insert(words.end(), unit.flags.begin(), unit.flags.end());
  return join_words(words);
}

/// The version of the compiler that now stands for that of a result. Fails if it does not work.
std::string installed_version(const store::Result& result) try {
  const batch::Unit unit = Checker::for_setup_of(result, {}).unit;
  const isa::Target target = target_of(unit);
  const toolchain::Compiler compiler(target, unit.build());
  const ScratchFolder scratch;
  compiler.assembly(scratch.write(report::kTestName, "int a;\n"));
  return batch::compiler_version(unit.compiler.empty() ? Command{compiler.command()[0]} : unit.compiler, ".");
} catch (const InputError& error) {
  fail("--misses needs the job's compilers, and {} does not work for {}: {}", result.name.compiler, result.name.target,
       error.what());
}

class FolderWriter {
 public:
  FolderWriter(const report::Study& study, const FolderOptions& options)
      : study_(study), options_(options), folder_(options.path, "misses") {
    if (exists(folder_ / kIndex) && !contains(folder_.listed(), kIndex))
      fail("{}: whittle did not write this file, and would replace it; give --misses another folder",
           (folder_ / kIndex).string());
    for (const store::Result& result : study.contents.results) {
      if (result.name.compiler.empty() || result.status != store::Result::Status::Done) continue;
      std::string& version = versions_[{result.name.compiler, result.name.target}];
      if (!version.empty()) continue;
      version = installed_version(result);
      if (version != result.compiler_version)
        options.tell(fmt::format("whittle: warning: the job ran with {}, but the tests are made with {}",
                                 result.compiler_version, version));
    }
  }

  bool run(const std::vector<Distinct>& all) {
    std::map<std::string, size_t> counts;
    std::vector<const Distinct*> chosen;
    for (const Distinct& distinct : all) {
      if (++counts[distinct.misses[0]->compiler] <= options_.top) chosen.push_back(&distinct);
    }
    const size_t digits = std::max<size_t>(2, std::to_string(chosen.size()).size());
    for (size_t rank = 1; const Distinct* distinct : chosen) {
      add(*distinct, fmt::format("{:0{}}", rank++, digits));
      // An interrupted run removes nothing, so that the next can keep the tests of the one before.
      if (Deadline().passed()) return false;
    }
    folder_.write(
        kIndex,
        "# Missed optimizations\n\nThe costliest comes first. Each folder has a test, a report on it, and a test "
        "for the compiler's own suite.\n\n| Miss | Compiler | Cost | Cases | Lines of its test "
        "|\n|---|---|---|---|---|\n" +
            index_);
    folder_.remove_stale();
    return true;
  }

 private:
  void add(const Distinct& distinct, const std::string& rank) {
    const Miss& first = *distinct.misses[0];
    size_t cases = 0;
    std::vector<std::string> costs;
    for (const Miss* miss : distinct.misses) {
      cases += miss->cases.size();
      costs.push_back(fmt::format("{} {}", report::figure(miss->cost), report::unit_of(miss->goal)));
    }
    const std::string stem = stem_of(first);
    const std::string name = rank + '-' + stem;
    const std::string earlier = earlier_test(stem);
    std::optional<Found> found;
    for (const Miss* miss : distinct.misses) {
      if (!found) found = find_test(study_, *miss, earlier, options_.seconds);
    }
    if (Deadline().passed()) return;
    std::string title = as_markdown_text(first.heading());
    std::string lines = "none: no function shows it by itself";
    if (found) {
      write(distinct, *found, name);
      title = fmt::format("[{}]({}/report.md)", title, name);
      lines = std::to_string(std::ranges::count(found->test.source, '\n'));
    }
    index_ += fmt::format("| {} | {} | {} | {} | {} |\n", title, as_markdown_text(name_for_test(first.compiler)),
                          fmt::join(costs, ", "), cases, lines);
    options_.tell(found ? fmt::format("{}: {}, {} lines", name, found->method, lines)
                        : fmt::format("{}: no function shows it by itself, so it gets no folder", name));
  }

  /// The newest, since one that was edited stays where it is when its miss gets another rank.
  std::string earlier_test(const std::string& stem) const {
    std::filesystem::path newest;
    for (const std::string& name : folder_.listed()) {
      const std::filesystem::path file = folder_ / name;
      const bool is_its_test = name.substr(name.find('-') + 1) == fmt::format("{}/{}", stem, report::kTestName);
      if (is_its_test && exists(file) && (newest.empty() || last_write_time(file) > last_write_time(newest)))
        newest = file;
    }
    return newest.empty() ? "" : read_text(newest);
  }

  const std::string& version_for(const store::Result& result) const {
    return versions_.at({result.name.compiler, result.name.target});
  }

  void write(const Distinct& distinct, const Found& found, const std::string& name) {
    const batch::Unit& unit = found.checker.unit;
    const isa::Target target = target_of(unit);
    toolchain::Build anywhere = unit.build();
    anywhere.compiler = report::options_for_test(anywhere.compiler);
    const report::Example example{
        .result = *found.result,
        .function = found.test.missed(),
        .source = found.test.source,
        .command = toolchain::Compiler(target, anywhere).command_line(std::string(report::kTestName)),
        .compiler_version = version_for(*found.result),
        .whittle_version = whittle_version_,
        .others = verdicts_on_others(found),
        .whittle_command = whittle_command(unit)};
    const std::vector<const Miss*> misses(distinct.misses.begin(), distinct.misses.end());
    const std::string text = report::bug_report(study_, misses, example);
    const auto [suite_name, suite_text] = suite_test(found.checker, found.test);
    folder_.write(fmt::format("{}/{}", name, report::kTestName), found.test.source);
    folder_.write(name + "/report.md", text);
    folder_.write(name + '/' + suite_name, suite_text);
    for (const std::filesystem::path spec : unit.specs) folder_.write(name / spec.filename(), read_text(spec));
    for (Miss* miss : distinct.misses) {
      miss->report = text;
      miss->folder = name;
    }
  }

  /// Each other compiler gets the test for the same target, with the flags and the goal that are nearest.
  std::vector<std::string> verdicts_on_others(const Found& found) const {
    const store::Name& own = found.result->name;
    const auto likeness = [&](const store::Result* result) {
      return std::pair(result->name.goal == own.goal, result->name.flags == own.flags);
    };
    std::map<std::string, const store::Result*> nearest;
    for (const store::Result& result : study_.contents.results) {
      if (result.name.compiler.empty() || result.name.compiler == own.compiler) continue;
      const store::Result*& known = nearest[result.name.compiler];
      if (result.name.target == own.target && result.status == store::Result::Status::Done &&
          (known == nullptr || likeness(&result) > likeness(known)))
        known = &result;
    }
    std::vector<std::string> verdicts;
    verdicts.reserve(nearest.size());
    for (const auto& [compiler, result] : nearest) {
      verdicts.push_back(result == nullptr
                             ? as_markdown_text(name_for_test(compiler)) + " was not run for this target."
                             : fmt::format("{} ({}) {}.",
                                           as_markdown_text(name_for_test(compiler + ' ' + result->name.flags)),
                                           as_markdown_text(version_for(*result)), verdict_on(*result, found)));
    }
    return verdicts;
  }

  static std::string verdict_on(const store::Result& other, const Found& found) try {
    Checker checker = Checker::for_setup_of(other, found.checker.cause);
    checker.unit.name.goal = found.result->name.goal;
    checker.unit.options.effort = found.checker.unit.options.effort;
    const store::Result result = checker.examine(found.test.source).result;
    const auto function = std::ranges::find(result.functions, found.test.missed().name, &store::Function::name);
    if (function == result.functions.end()) return "makes no such function of the test";
    const store::Code& code = function->original;
    const store::Function& missed = found.test.missed();
    const auto cost_of = [&](const store::Code& any) { return report::cost_by(checker.unit.name.goal, any, false); };
    // Without a compiler's facts, whittle may not prove for its code what it proves for the same code of another.
    const bool is_same =
        cost_of(code) == cost_of(missed.original) &&
        std::ranges::is_permutation(code.lines, missed.original.lines, {}, &store::Line::role, &store::Line::role);
    std::string_view verdict = "does not have this miss";
    if (cost_of(code) > cost_of(missed.best))
      verdict = is_same || checker.check(found.test.source)
                    ? "has this miss too"
                    : "does not have this miss, but falls short of the wanted code too";
    return fmt::format("{}: its code has {} and takes {}", verdict, report::counted(code.size(), "byte"),
                       report::counted(code.cycles, "modelled cycle"));
  } catch (const InputError&) {
    return "does not compile the test";
  }

  const report::Study& study_;
  const FolderOptions& options_;
  OutputFolder folder_;
  const std::string whittle_version_ = batch::whittle_identity().version;
  std::map<std::pair<std::string, std::string>, std::string> versions_;  ///< By compiler and target.
  std::string index_;                                                    ///< The rows of its table.
};

}  // namespace

bool write_folders(const report::Study& study, std::vector<Miss>& misses, const FolderOptions& options) {
  return FolderWriter(study, options).run(distinct_misses(study, misses));
}

}  // namespace whittle::misses
