#pragma once

#include <chrono>

#include "batch/plan.hpp"
#include "support/files.hpp"

namespace whittle::batch {

/// Runs a task in a child process. The destructor kills the process.
class Attempt {
 public:
  Attempt(Plan& plan, const Task& task, unsigned threads);

  const Task& task() const { return task_; }
  /// The result, once the process has ended or timed out; until then, nothing.
  std::optional<store::Result> outcome();

 private:
  Command command(unsigned threads) const;
  store::Result last_result() const;
  double elapsed() const;
  bool is_overdue();

  Plan& plan_;
  const Task& task_;
  const ScratchFolder scratch_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  const Isolated process_;
  double limit_;
};

}  // namespace whittle::batch
