#include "misses/reduce.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <nlohmann/json.hpp>
#include <ranges>
#include <set>
#include <thread>

#include "misses/cuts.hpp"
#include "report/bug_report.hpp"
#include "report/c_tokens.hpp"
#include "support/text.hpp"

namespace whittle::misses {
namespace {

namespace fs = std::filesystem;

constexpr const char* kReducer = "cvise";

// C-Vise's own schedule suits C++ and a night's work. These passes suit what is left of one function of C, and each is
// PASS:ARGUMENT.
constexpr const char* kMainPasses =
    "comments: clang:simplify-if ternary:b ternary:c clang:callexpr-to-value "
    "clang:simplify-callexpr clang:remove-unused-enum-member clang:empty-struct-to-int balanced:parens "
    "balanced:parens-only balanced:square clang:simplify-struct clang:copy-propagation clang:remove-unused-field "
    "clang:remove-unused-var";
constexpr const char* kLayoutPasses =
    "clang:simplify-struct-union-decl clang:combine-global-var clang:combine-local-var blank: indent:final";

/// C-Vise takes a program to tell it which candidates to keep. This one finds all that it needs beside itself.
constexpr const char* kScript = R"(#!/bin/sh
exec "${0%/*}/whittle" shows "${0%/*}/checker" test.c
)";

nlohmann::json passes_in(const char* list) {
  nlohmann::json passes = nlohmann::json::array();
  for (const std::string& name : split(list, " ")) {
    const size_t colon = name.find(':');
    passes.push_back({{"pass", name.substr(0, colon)}});
    if (colon + 1 < name.size()) passes.back()["arg"] = name.substr(colon + 1);
  }
  return passes;
}

Test run_reducer(const Checker& checker, Test test, const char* passes, const Deadline& deadline) {
  constexpr int kSecondsForCheck = 60;
  const ScratchFolder scratch;
  scratch.write("checker", checker.pack());
  fs::create_symlink(program_folder() / "whittle", scratch / "whittle");
  fs::permissions(scratch.write("shows", kScript), fs::perms::owner_all);
  const nlohmann::json schedule{{"first", passes_in(passes)}, {"main", passes_in("")}, {"last", passes_in("")}};
  const fs::path file = scratch.write(report::kTestName, test.source);
  fs::create_directory(scratch / "temporary");
  {
    const Isolated reducer(
        {"env", "TMPDIR=" + (scratch / "temporary").string(), kReducer, "--tidy", "--shaddap", "--skip-key-off",
         "--skip-interestingness-test-check", fmt::format("--timeout={}", kSecondsForCheck),
         fmt::format("--n={}", tbb::this_task_arena::max_concurrency()), "--pass-group-file",
         scratch.write("passes.json", schedule.dump()), "shows", file.filename()},
        file.parent_path());
    while (!reducer.status() && !deadline.passed()) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    if (reducer.status().value_or(0) != 0)
      fail("{} exits with status {}: {}", kReducer, *reducer.status(), trim(reducer.errors()));
  }
  return checker.check(read_bytes(file)).value_or(std::move(test));
}

/// Makes the largest cut that keeps the miss, again and again. A cut that has failed is not tried on the same text
/// again.
Test cut_down(const Checker& checker, Test test, const Deadline& deadline) {
  constexpr size_t kContext = 24;
  const ScratchFolder cache;
  const auto threads = static_cast<size_t>(tbb::this_task_arena::max_concurrency());
  std::vector<std::string> versions{test.source};
  std::set<std::string> failed;
  for (bool has_gained = true; has_gained && !deadline.passed();) {
    const std::string source = versions.back();
    std::vector<Cut> cuts = cuts_of(source);
    cuts.insert(cuts.begin(), {.size = source.size(), .replacement = without_unused(source, true)});
    const auto key_of = [&](const Cut& cut) {
      return source.substr(cut.start, cut.size + kContext) + '\0' + cut.replacement;
    };
    std::erase_if(cuts, [&](const Cut& cut) { return cut.replacement == source || failed.contains(key_of(cut)); });
    has_gained = false;
    for (size_t first = 0; first < cuts.size() && !has_gained && !deadline.passed(); first += threads) {
      std::vector<std::string> shorter(std::min(threads, cuts.size() - first));
      tbb::parallel_for(size_t{0}, shorter.size(), [&](size_t i) {
        const Cut& cut = cuts[first + i];
        const std::string candidate =
            without_unused(std::string(source).replace(cut.start, cut.size, cut.replacement), false);
        if (tbb::task_arena(1).execute([&] { return checker.seems_to_show(candidate, cache / ""); }))
          shorter[i] = candidate;
      });
      for (size_t i = 0; i < shorter.size() && !has_gained; ++i) {
        has_gained = !shorter[i].empty();
        if (has_gained)
          versions.push_back(shorter[i]);
        else
          failed.insert(key_of(cuts[first + i]));
      }
    }
  }
  for (const std::string& source : std::views::reverse(versions)) {
    if (std::optional<Test> checked = checker.check(source)) return *std::move(checked);
  }
  return test;
}

using Replacement = std::pair<std::string, std::string>;

std::string replaced(std::string_view rest, std::span<const Replacement> replacements) {
  std::string text;
  while (!rest.empty()) {
    const std::string_view token = report::take_token(rest);
    const auto found = std::ranges::find(replacements, token, &Replacement::first);
    text += found == replacements.end() ? token : found->second;
  }
  return text;
}

/// Makes those replacements that keep the miss. Most do, so it tries all at once and then halves.
void replace_harmless(const Checker& checker, Test& test, std::span<const Replacement> replacements) {
  if (replacements.empty() || Deadline().passed()) return;
  if (std::optional<Test> next = checker.check(replaced(test.source, replacements))) {
    test = *std::move(next);
  } else if (replacements.size() > 1) {
    replace_harmless(checker, test, replacements.first(replacements.size() / 2));
    replace_harmless(checker, test, replacements.subspan(replacements.size() / 2));
  }
}

/// "a" to "z", then "a1" to "z1", and so on.
std::string short_name(size_t number) {
  constexpr size_t kLetters = 26;
  return static_cast<char>('a' + (number % kLetters)) + (number < kLetters ? "" : std::to_string(number / kLetters));
}

/// With `a`, `b`, `c` and so on for its names, and with empty strings, as far as it still shows the miss.
Test anonymized(const Checker& checker, Test test) {
  const std::string source = test.source;
  const std::vector<std::string_view> tokens = report::tokens_of(source);
  std::vector<Replacement> replacements;
  size_t names = 0;
  for (const std::string_view token : tokens) {
    if (std::ranges::find(replacements, token, &Replacement::first) != replacements.end()) continue;
    if (token.starts_with('"') && token.size() > 2) replacements.emplace_back(token, "\"\"");
    if (!report::is_chosen_name(token) || token.size() == 1) continue;
    while (contains(tokens, short_name(names))) ++names;
    replacements.emplace_back(token, short_name(names++));
  }
  replace_harmless(checker, test, replacements);
  // A string may be needed only to be another than the rest, or for its length.
  replacements.clear();
  const std::string rest = test.source;
  for (const std::string_view token : report::tokens_of(rest)) {
    if (token.starts_with('"') && token.size() > 2)
      replacements.emplace_back(token, '"' + std::string(token.size() - 2, short_name(replacements.size())[0]) + '"');
  }
  replace_harmless(checker, test, replacements);
  return test;
}

}  // namespace

bool can_reduce() { return find_program(kReducer).has_value(); }

Test reduced(const Checker& checker, Test test, const Deadline& deadline) {
  // Each change may make way for one that has failed before. C-Vise is slower, so it goes last.
  while (!deadline.passed()) {
    const size_t size = test.source.size();
    test = cut_down(checker, std::move(test), deadline);
    if (test.source.size() == size && can_reduce()) test = run_reducer(checker, std::move(test), kMainPasses, deadline);
    if (test.source.size() == size) break;
  }
  // Short names make short lines.
  test = anonymized(checker, std::move(test));
  return can_reduce() ? run_reducer(checker, std::move(test), kLayoutPasses, Deadline()) : test;
}

Checker with_fewest_flags(Checker checker, const std::string& source) {
  checker.warnings.clear();
  for (size_t i = checker.unit.flags.size(); i-- > 0;) {
    const std::string& flag = checker.unit.flags[i];
    if (!flag.starts_with("-f") && !flag.starts_with("-std")) continue;
    Checker without = checker;
    without.unit.flags.erase(without.unit.flags.begin() + static_cast<ptrdiff_t>(i));
    if (without.check(source)) checker = std::move(without);
  }
  return checker;
}

}  // namespace whittle::misses
