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

/// What a command line may lay over a job.
struct Overrides {
  std::vector<std::string> specs;
  std::optional<uint64_t> effort;
};

/// A job, checked and multiplied out.
struct Plan {
  Job job;
  std::vector<Task> tasks;         ///< Heaviest first.
  std::vector<std::string> notes;  ///< On the combinations that do not exist.
  std::string whittle;
  Keys keys;
};

/// Throws an `InputError` that lists every mistake.
Plan make_plan(const std::filesystem::path& job_file, const Overrides& overrides = {});

}  // namespace whittle::batch
