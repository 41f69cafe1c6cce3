#pragma once

#include <functional>

#include "batch/plan.hpp"
#include "store/store.hpp"

namespace whittle::batch {

/// One of several parts of a job, which are about equally heavy.
struct Shard {
  size_t number = 1;  ///< Counted from one.
  size_t count = 1;

  /// Reads "I/N".
  static Shard parse(const std::string& text);
  bool holds(size_t task) const { return task % count == number - 1; }
  /// Its store, given that of the whole job.
  std::filesystem::path store_for(std::filesystem::path whole) const;
};

struct Progress {
  size_t total = 0;
  size_t reused = 0;  ///< Tasks whose result was already in the store.
  size_t done = 0;    ///< Tasks that were run, including those that failed.
  size_t failed = 0;
  double seconds = 0;
  std::optional<double> seconds_left;

  bool is_complete() const { return reused + done == total; }
};

/// Which failures are tried again.
enum class Retry : uint8_t {
  None,
  Errors,  ///< They are quick, and their cause may lie in a file that was never read.
  All,     ///< Time-outs and crashes too.
};

struct RunOptions {
  Shard shard;
  unsigned cores = 1;
  Retry retry = Retry::Errors;
  Deadline deadline;
  std::function<void(const Progress&)> on_progress;
  std::function<void(const store::Result&)> on_result;
};

/// The key of a result that still holds for a task, or else nothing.
std::string stored_key(Plan& plan, const Task& task, const store::Store& store, Retry retry);

/// Registers the job's units in the store, and returns the shard's tasks that still need a result.
std::vector<const Task*> enlist(Plan& plan, const store::Store& store, const Shard& shard, Retry retry);

/// Does what is left to do, and saves each result as it comes.
Progress run(Plan& plan, const store::Store& store, const RunOptions& options);

}  // namespace whittle::batch
