#pragma once

#include <string>
#include <vector>

#include "elf/file.hpp"
#include "report/report.hpp"

/// In a build, whittle records what it did to a file in a *mark*: a line of the object's `.comment` section. That takes
/// no memory on the target, the linker copies it into the program, and an object without one has bypassed whittle.
namespace whittle::report {

/// The directive that marks the one file of a run.
std::string mark_of(const Run& run, std::string_view source);
/// The directive that marks a file which is left alone since it is compiled at `level`, for debugging.
std::string mark_of_debug_build(std::string_view level, std::string_view source);

/// What the objects, archives and programs of a build say.
class BuildSummary {
 public:
  void add(const elf::Object& object);

  /// Whether some compiled code came through whittle, and none went past it.
  bool is_complete() const { return !(marks_.empty() && debug_builds_.empty()) && bypassed_.empty(); }
  std::string text() const;

 private:
  std::set<std::string> marks_;
  std::set<std::pair<std::string, std::string>> debug_builds_;  ///< Each source with its level.
  std::vector<std::string> bypassed_;
  std::vector<std::string> written_by_hand_;
  std::vector<std::pair<std::string, size_t>> programs_;  ///< With the number of their marks.
};

bool has_mark(const elf::Object& object);

}  // namespace whittle::report
