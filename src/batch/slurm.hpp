#pragma once

#include "batch/plan.hpp"

namespace whittle::batch {

/// Slurm's numbers for the two jobs.
struct Submission {
  std::string array;
  std::string merge;
};

/// Shards that run as a job array, and the command that follows them, whether they end well or not.
struct ShardedJob {
  size_t count = 0;
  unsigned cpus = 1;     ///< For each shard.
  Command options{};     ///< For sbatch.
  std::string log_stem;  ///< The start of the path of each log.
  /// The shell's commands for a shard, which find its number in SLURM_ARRAY_TASK_ID. Every name reaches them as one of
  /// their `arguments`.
  std::string_view script;
  Command arguments;
  Command merge;
};
Submission submit_array(const ShardedJob& job);

/// Submits a job array with a task for each shard, and a job that then merges their stores into `store`. Each shard
/// starts with what `store` has for it. `more` are further words for the shards' command.
Submission submit(Plan& plan, const std::filesystem::path& store, const Command& more);

}  // namespace whittle::batch
