#pragma once

#include <chrono>
#include <map>
#include <mutex>

#include "cli/job.hpp"
#include "opt/settings.hpp"
#include "store/digest.hpp"

namespace whittle::cli {

/// The files in which the shards of a search keep their progress: one for each function and shard.
class ShardFiles {
 public:
  /// `scope` has all that a search depends on besides its key.
  ShardFiles(const Arguments& arguments, store::Digest scope);

  /// Makes a search with these settings the shard, or the merge, that the arguments ask for.
  void attach_to(opt::Settings& settings);
  /// Those that this shard has written.
  std::vector<std::string> written() const;

 private:
  using Clock = std::chrono::steady_clock;

  std::filesystem::path path_of(const std::string& key, size_t number) const;
  search::Checkpoint load(const std::string& key) const;
  void save(const std::string& key, const search::Checkpoint& checkpoint, bool is_last);

  search::Shard shard_;
  std::filesystem::path folder_;
  store::Digest scope_;
  std::mutex mutex_;
  std::map<std::string, Clock::time_point> written_;  ///< When each file last was.
};

/// Submits a job array with a task for each shard of a search, and a job that then merges them.
ExitStatus submit_search(const Arguments& arguments, const Console& console);

}  // namespace whittle::cli
