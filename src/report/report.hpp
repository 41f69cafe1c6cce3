#pragma once

#include <string>
#include <vector>

#include "opt/result.hpp"
#include "opt/settings.hpp"

namespace whittle::report {

/// All that `opt` or `search` has to tell.
struct Run {
  struct Bytes {
    term::Bits before = 0;
    term::Bits after = 0;
  };
  struct File {
    std::string path;
    std::string baseline;  ///< The command that compiled it, if one did.
    opt::FileResult result;
    std::optional<Bytes> assembled{};  ///< Of all its code, if the assembler was at hand.
  };

  const isa::Target* target = nullptr;
  const opt::Settings* settings = nullptr;
  std::vector<File> files;
};

std::string as_text(const Run& run);
std::string as_json(const Run& run);
/// A table of what each pass did, over all files.
std::string statistics_as_text(const Run& run);

inline std::string_view name_of(sim::Goal goal) {
  return std::to_array<std::string_view>({"speed", "size", "length"}).at(static_cast<size_t>(goal));
}

}  // namespace whittle::report
