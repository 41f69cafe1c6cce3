#pragma once

#include <filesystem>
#include <map>

#include "batch/unit.hpp"

namespace whittle::batch {

/// Computes the keys under which results are stored. Each file is read once, so later changes to it are not seen.
class Keys {
 public:
  explicit Keys(std::filesystem::path job_folder) : job_folder_(std::move(job_folder)) {}

  /// A digest of a file's contents, which is empty if it cannot be read.
  const std::string& of_file(const std::filesystem::path& path);

  /// The key of a unit's result: its recipe, the files that it read, and any file that has appeared where the compiler
  /// looks for a header of the same name.
  std::string of_result(const Unit& unit, const store::Stamp& stamp);

 private:
  std::filesystem::path job_folder_;
  std::map<std::string, std::string> digests_;
};

/// The key of a failure. It differs from the result's key, and depends on the timeout, so a longer one tries again.
std::string key_of_failure(const std::string& key, double timeout);

}  // namespace whittle::batch
