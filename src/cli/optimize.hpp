#pragma once

#include "cli/job.hpp"
#include "cli/shards.hpp"
#include "report/report.hpp"
#include "sim/profile.hpp"
#include "store/cache.hpp"
#include "toolchain/options.hpp"

namespace whittle::cli {

/// Optimizes the inputs of a job. `run()` tells of the results for as long as this lives.
class Optimization {
 public:
  Optimization(const Job& job, const Console& console);
  Optimization(const Optimization&) = delete;
  Optimization& operator=(const Optimization&) = delete;

  const report::Run& run() const { return run_; }
  const std::optional<ShardFiles>& shard_files() const { return shard_files_; }
  /// Keeps what a build has found out for later builds.
  void save_cache();

 private:
  report::Run::File optimize(const toolchain::Input& input, const Console& console) const;

  const Job& job_;
  std::optional<sim::Profile> profile_;
  std::vector<rules::RuleSet> rule_sets_;
  toolchain::Restrictions restrictions_;
  std::optional<store::CachedResults> cache_;
  std::optional<ShardFiles> shard_files_;
  opt::Settings settings_;
  report::Run run_;
};

}  // namespace whittle::cli
