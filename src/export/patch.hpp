#pragma once

#include <map>
#include <string>
#include <vector>

namespace whittle::exporter {

inline constexpr const char* kPatchName = "whittle.patch";

/// A line to put into a file of a compiler's tree.
struct Insertion {
  std::string file;
  std::vector<std::string> between;  ///< The two lines that follow each other there. Without them, it is left out.
  std::string line;
};

/// A patch for `patch -p1` or `git apply`, which adds files by their paths in the tree, and one line to an old file.
std::string patch_of(const std::map<std::string, std::string>& new_files, const Insertion& insertion);

}  // namespace whittle::exporter
