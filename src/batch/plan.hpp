#pragma once

#include <memory>
#include <optional>

#include "batch/job.hpp"
#include "batch/keys.hpp"

namespace whittle::batch {

/// A unit, with what is known of it before it runs.
struct Task {
  Unit unit;
  std::string recipe;
  std::string command;  ///< Of its compiler.
  std::string compiler_version;
  double timeout = 0;
  size_t weight = 0;                    ///< A guess at how long it takes.
  std::string_view member;              ///< Its bytes, if it is a member of an archive...
  std::shared_ptr<const void> archive;  ///< ...which this keeps alive.
};

/// Command-line settings that override the job file.
struct Overrides {
  std::vector<std::string> specs;
  std::optional<uint64_t> effort;
};

/// A validated job, expanded into one task for each combination of input, target, compiler, flags and goal.
struct Plan {
  Job job;
  std::vector<Task> tasks;         ///< Heaviest first.
  std::vector<std::string> notes;  ///< On the combinations that do not exist.
  std::string whittle;
  Keys keys;
};

/// Throws an `InputError` that lists every mistake.
Plan make_plan(const std::filesystem::path& job_file, const Overrides& overrides = {});
Plan make_plan(const Job& job);

}  // namespace whittle::batch
