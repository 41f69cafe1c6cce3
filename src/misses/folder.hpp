#pragma once

#include <filesystem>
#include <functional>

#include "report/misses.hpp"

namespace whittle::misses {

struct FolderOptions {
  std::filesystem::path path;
  size_t top = SIZE_MAX;                         ///< How many misses of each compiler get a folder.
  double seconds = 60;                           ///< For which one function may be reduced.
  std::function<void(const std::string&)> tell;  ///< Gets a line on each miss, once that is done.
};

/// Writes a folder for each miss of a compiler, the costliest first, and an index. It notes each report in its miss.
/// Says whether it got to the end, which it does unless it is interrupted.
bool write_folders(const report::Study& study, std::vector<report::Miss>& misses, const FolderOptions& options);

}  // namespace whittle::misses
