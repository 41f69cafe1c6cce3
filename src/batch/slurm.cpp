#include "batch/slurm.hpp"

#include <absl/strings/str_replace.h>

#include "batch/run.hpp"
#include "batch/tools.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace whittle::batch {
namespace fs = std::filesystem;
namespace {

// The store's name is the one that `Shard::store_for` gives.
constexpr std::string_view kShardScript = R"(stem=$1 count=$2
shift 2
exec "$@" --shard "$SLURM_ARRAY_TASK_ID/$count" --store "$stem.$SLURM_ARRAY_TASK_ID-of-$count.db" \
  -j "$SLURM_CPUS_PER_TASK"
)";

void require_sbatch() {
  if (!find_program("sbatch")) fail("--slurm needs Slurm's sbatch, which is not on the PATH");
}

std::string sbatch(const ShardedJob& job, const Command& options, std::string_view script, const Command& arguments) {
  const ScratchFolder scratch;
  Command command{"sbatch", "--parsable"};
  for (const Command& part :
       {options, job.options, Command{scratch.write("whittle.sh", fmt::format("#!/bin/sh\n{}\n", script))}, arguments})
    command.insert(command.end(), part.begin(), part.end());
  const Finished finished = run_program(command);
  // The name of a cluster may follow the number.
  std::string number(leading(finished.output, is_digit));
  if (finished.status != 0 || number.empty())
    fail("sbatch exits with status {}: {}", finished.status, trim(finished.errors));
  return number;
}

/// With a store for each shard made beforehand, the merge goes through even if a shard never starts.
void prepare(Plan& plan, const store::Store& whole, const Shard& shard, const fs::path& path) {
  const store::Store own(path, store::Database::Open::OrCreate);
  for (const Task* task : enlist(plan, own, shard, Retry::Errors)) {
    if (const std::string key = stored_key(plan, *task, whole, Retry::Errors); !key.empty())
      own.save(task->unit.name, whole.result(key));
  }
}

}  // namespace

Submission submit_array(const ShardedJob& job) {
  require_sbatch();
  const std::string log = "--output=" + absl::StrReplaceAll(job.log_stem, {{"%", "%%"}});
  Submission submitted;
  submitted.array =
      sbatch(job,
             {"--job-name=whittle", fmt::format("--array=1-{}", job.count), fmt::format("--cpus-per-task={}", job.cpus),
              fmt::format("{}.%a-of-{}.log", log, job.count)},
             job.script, job.arguments);
  try {
    // What the other shards have found is worth merging even if one has failed.
    submitted.merge =
        sbatch(job, {"--job-name=whittle-merge", "--dependency=afterany:" + submitted.array, log + ".merge.log"},
               R"(exec "$@")", job.merge);
  } catch (const InputError& error) {
    fail("the shards are submitted as job {}, but their merge is not: {}", submitted.array, error.what());
  }
  return submitted;
}

Submission submit(Plan& plan, const fs::path& store, const Command& more) {
  require_sbatch();
  const SlurmSettings& settings = plan.job.slurm;
  const size_t count = std::min(static_cast<size_t>(settings.shards), plan.tasks.size());
  const fs::path merged = fs::absolute(store);
  const store::Store whole(merged, store::Database::Open::OrCreate);
  enlist(plan, whole, {}, Retry::Errors);
  Command merge{worker_program(), "merge", "-o", merged};
  for (Shard shard{.number = 1, .count = count}; shard.number <= count; ++shard.number) {
    merge.push_back(shard.store_for(merged));
    prepare(plan, whole, shard, merge.back());
  }

  const std::string stem = fs::path(merged).replace_extension();
  Command shards{stem, std::to_string(count), worker_program(), "batch", fs::absolute(plan.job.path)};
  shards.insert(shards.end(), more.begin(), more.end());
  return submit_array({.count = count,
                       .cpus = static_cast<unsigned>(settings.cpus),
                       .options = settings.options,
                       .log_stem = stem,
                       .script = kShardScript,
                       .arguments = shards,
                       .merge = merge});
}

}  // namespace whittle::batch
