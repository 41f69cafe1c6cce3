#pragma once

#include <string>
#include <vector>

#include "opt/result.hpp"
#include "opt/settings.hpp"

namespace whittle::report {

/// All that `opt` or `search` has to tell.
struct Run {
  struct File {
    std::string path;
    std::string baseline;  ///< The command that compiled it, if one did.
    opt::FileResult result;
  };

  const isa::Target* target = nullptr;
  const opt::Settings* settings = nullptr;
  std::vector<File> files;
};

std::string as_text(const Run& run);
std::string as_json(const Run& run);

inline std::string_view name_of(sim::Goal goal) {
  return std::to_array<std::string_view>({"speed", "size", "length"}).at(static_cast<size_t>(goal));
}

}  // namespace whittle::report
