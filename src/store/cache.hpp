#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "store/database.hpp"
#include "store/digest.hpp"
#include "support/result_cache.hpp"

namespace whittle::store {

/// A file of values by key, which builds share. The oldest go when it is full, and a damaged one counts as missing.
class Cache {
 public:
  static constexpr int64_t kDefaultBytes = int64_t{512} << 20;

  explicit Cache(const std::filesystem::path& folder, int64_t most_bytes = kDefaultBytes);

  std::optional<std::string> find(const std::string& key) const;
  void keep(const std::map<std::string, std::string>& values) const;
  /// Says whether the key is new, and keeps it. Of several processes that ask at once, it is new to one.
  bool claim(const std::string& key) const;

 private:
  Database database_;
  int64_t most_bytes_;
};

/// The results of one process in a `Cache`. It writes them all at the end, so that parallel jobs seldom wait for each
/// other. If the file cannot be used, results are only worked out again.
class CachedResults : public ResultCache {
 public:
  /// `scope` stands for all that results depend on and their keys leave out, such as the specs. Without a folder,
  /// nothing is kept.
  CachedResults(const std::filesystem::path& folder, Digest scope);

  std::optional<std::string> find(const std::string& key) override;
  void keep(const std::string& key, std::string result) override;
  void save();

 private:
  Digest scope_;
  std::mutex mutex_;
  std::optional<Cache> file_;
  std::map<std::string, std::string> new_;
};

}  // namespace whittle::store
