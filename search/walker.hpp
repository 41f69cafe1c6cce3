#pragma once

#include "search/chooser.hpp"
#include "search/finisher.hpp"
#include "support/deadline.hpp"

namespace whittle::search {

/// What the candidates of one pass look like.
struct Shape {
  size_t steps = 0;   ///< Tests aside.
  size_t guards = 0;  ///< How many of the last run under a test.

  /// The steps that are enumerated. The others are worked out from the goal.
  size_t prefix() const { return steps - (guards > 0 ? guards : std::min<size_t>(steps, 2)); }
};

/// A piece of the candidates of one shape: those whose prefix is `path` and then one move from `first` to `last - 1`.
/// Candidates that have no prefix are one task.
struct Task {
  std::vector<uint32_t> path;
  uint32_t first = 0;
  uint32_t last = 0;
};

/// One thread's walk through a space.
///
/// A set of steps is met in one order only: the one in which the numbers of its moves rise. A step is passed over if
/// it adds no value, or if an earlier move that costs no more gives the same. Both are judged on the bank, which loses
/// nothing once every candidate that passes the bank is right: had a solution used such a step, the candidate with the
/// other value in its place would have passed and been refuted, and its counterexample would tell the two apart.
class Walker {
 public:
  Walker(const Problem& problem, const Space& space, const Bank& bank);

  /// What it finds, and the work that it counts, depend on nothing but the arguments and the bank.
  Findings run(const Task& task, Shape shape, unsigned cost_limit, const Deadline& deadline);

  /// Hands out the tasks of one shape, in order.
  class Cursor {
   public:
    Cursor(Walker& walker, Shape shape, size_t moves_per_task)
        : walker_(walker), shape_(shape), moves_per_task_(moves_per_task) {}

    /// The next `count` tasks, or all that are left.
    std::vector<Task> take(size_t count, unsigned cost_limit);
    bool is_done() const { return is_done_; }
    /// A rough share of the tasks that have been handed out.
    double progress() const { return progress_; }

   private:
    Walker& walker_;
    Shape shape_;
    size_t moves_per_task_;
    std::vector<uint32_t> path_;
    uint32_t next_ = 0;  ///< The next move to try after `path_`.
    bool is_done_ = false;
    double progress_ = 0;
  };

 private:
  void replay(const std::vector<uint32_t>& path);
  /// Takes a move as the next step of a candidate, unless it can be passed over.
  bool enter(size_t move, Shape shape, unsigned cost_limit);
  void finish(Shape shape);
  void leave();

  Prefix prefix_;
  Finisher finisher_;
  Chooser chooser_;
  unsigned least_cost_ = UINT32_MAX / 64;
  size_t most_inputs_ = 0;
};

}  // namespace whittle::search
