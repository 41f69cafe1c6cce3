#include "export/patch.hpp"

#include <fmt/format.h>

#include "support/text.hpp"

namespace whittle::exporter {

std::string patch_of(const std::map<std::string, std::string>& new_files, const Insertion& insertion) {
  std::string patch;
  // Both tools search for the two lines. Only git would take a first line of 1 for the start of the file.
  if (!insertion.between.empty()) {
    patch = fmt::format("--- a/{0}\n+++ b/{0}\n@@ -2,2 +2,3 @@\n {1}\n+{2}\n {3}\n", insertion.file,
                        insertion.between[0], insertion.line, insertion.between[1]);
  }
  for (const auto& [path, text] : new_files) {
    std::vector<std::string> lines = absl::StrSplit(text, '\n');
    if (lines.back().empty()) lines.pop_back();
    patch += fmt::format("--- /dev/null\n+++ b/{}\n@@ -0,0 +1,{} @@\n", path, lines.size());
    for (const std::string& line : lines) patch += '+' + line + '\n';
  }
  return patch;
}

}  // namespace whittle::exporter
