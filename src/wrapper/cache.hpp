#pragma once

#include <optional>
#include <vector>

#include "store/database.hpp"

namespace whittle::wrapper {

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

  /// The user's own, or the one in the folder that the environment names.
  static Cache open();
  Cache(const std::filesystem::path& folder, int64_t most_bytes);

  std::optional<Entry> find(const std::string& key) const;
  void keep(const std::string& key, const Entry& entry) const;

 private:
  store::Database database_;
  int64_t most_bytes_;
};

}  // namespace whittle::wrapper
