#pragma once

#include "report/misses.hpp"
#include "support/process.hpp"

namespace whittle::report {

inline constexpr std::string_view kTestName = "test.c";

/// A function that shows a miss, as a report gives it.
struct Example {
  const store::Result& result;  ///< For its setup and its core.
  const store::Function& function;
  std::string source;   ///< Of `kTestName`; empty if the input is not C.
  std::string command;  ///< It compiles that file.
  std::string compiler_version;
  std::string whittle_version;
  /// A sentence on each other compiler of the job.
  std::vector<std::string> others{};
  std::string whittle_command{};  ///< It finds and proves the wanted code again.
};

/// Markdown for a compiler's maintainers, on misses that differ only in their goals.
std::string bug_report(const Study& study, const std::vector<const Miss*>& misses, const Example& example);
/// The same for a miss that has no reduced test, from its best case. `misses` are all of the store.
std::string unreduced_report(const Study& study, const Miss& miss, const std::vector<Miss>& misses);

/// A compiler's options without those that preprocessed code has no use for, and so without any path.
Command options_for_test(const Command& options);
/// The same for the name of a compiler or of flags, which may be their whole text: "gcc -Os" for "/opt/gcc -Os -Iacme".
std::string name_for_test(std::string_view name);

}  // namespace whittle::report
