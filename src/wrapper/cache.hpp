#pragma once

#include <optional>
#include <vector>

#include "store/cache.hpp"

namespace whittle::wrapper {

/// The user's own folder for the cache, or the one that the environment names.
std::filesystem::path cache_folder();

/// What whittle has made of the files of earlier builds. The oldest results go when it is full.
class Cache {
 public:
  struct Entry {
    std::string assembly;
    std::string assembler;
    /// What else went into it. It counts only while the files keep their contents, folders their entries, and the
    /// programs their size and time. Paths at which nothing was found are listed too, and must stay so. A program
    /// without a folder is sought on the PATH.
    std::vector<std::string> files;
    std::vector<std::string> programs;
  };

  explicit Cache(const std::filesystem::path& folder, int64_t most_bytes = store::Cache::kDefaultBytes)
      : file_(folder, most_bytes) {}

  std::optional<Entry> find(const std::string& key) const;
  void keep(const std::string& key, const Entry& entry) const;

 private:
  store::Cache file_;
};

}  // namespace whittle::wrapper
