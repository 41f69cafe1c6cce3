#pragma once

#include "batch/plan.hpp"

namespace whittle::batch {

/// Slurm's numbers for the two jobs.
struct Submission {
  std::string array;
  std::string merge;
};

/// Submits a job array with a task for each shard, and a job that then merges their stores into `store`. Each shard
/// starts with what `store` has for it. `more` are further words for the shards' command.
Submission submit(Plan& plan, const std::filesystem::path& store, const Command& more);

}  // namespace whittle::batch
