#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

namespace whittle::cli {

enum ExitStatus : uint8_t { kDone = 0, kDiffers = 1, kBadInput = 2, kUndecided = 3, kInternalError = 70 };

struct Console {
  std::ostream& out;
  std::ostream& errors;
  bool shows_progress = false;
};

/// Runs a command line, given without the program's name.
ExitStatus run(const std::vector<std::string>& words, const Console& console);

}  // namespace whittle::cli
