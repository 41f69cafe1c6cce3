#pragma once

#include <absl/container/btree_map.h>

#include <span>

#include "analysis/cfg.hpp"
#include "sim/profile.hpp"

namespace whittle::sim {

/// The assumed number of times that a loop's back edge is taken, each time the loop is entered.
inline constexpr double kLoopIterations = 8;

/// Solves for how often each node of a graph runs, given the probabilities of its edges. Nodes are numbered in reverse
/// post-order, and the first is entered once.
class FrequencySolver {
 public:
  explicit FrequencySolver(size_t count) : from_earlier_(count), back_(count) {}

  void add_edge(size_t from, size_t to, double probability);
  std::vector<double> solve();

 private:
  double eliminate(size_t node);

  std::vector<std::vector<std::pair<size_t, double>>> from_earlier_;
  std::vector<absl::btree_map<size_t, double>> back_;  ///< To nodes that are no later.
};

/// How likely each jump of a function is, and so how often each node runs in one call.
///
/// A probability stored on the instruction takes precedence. Otherwise all paths of a function without loops are
/// equally likely. In one with loops, each repeats `kLoopIterations` times, equality tests usually fail, and other
/// branches are 50:50.
class Frequencies {
 public:
  /// An outgoing edge of a node, with its probability. `to` is empty if it leaves the function.
  struct Way {
    bool is_taken = false;
    std::optional<size_t> to;
    double chance = 0;
  };

  Frequencies(const ir::Function& function, const analysis::Cfg& cfg);

  double taken(size_t node) const { return taken_[node]; }
  double runs(size_t node) const { return runs_[node]; }
  std::vector<Way> ways(size_t node) const;

 private:
  bool skips_straight_code(size_t node) const;
  void guess_by_paths();
  void guess_by_loops();
  void guess_exits(const analysis::Loop& loop);
  void count_runs();

  const ir::Function& function_;
  const analysis::Cfg& cfg_;
  std::vector<double> taken_;
  std::vector<double> runs_;
};

/// The function with a probability on each branch, which its later versions inherit so that their costs can be
/// compared. The probabilities come from `counts`, one for each instruction, if there are any.
ir::Function weighed(ir::Function function, const isa::Target& target, std::span<const Profile::Count> counts);

}  // namespace whittle::sim
