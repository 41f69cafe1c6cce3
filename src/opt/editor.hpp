#pragma once

#include <absl/container/flat_hash_set.h>

#include "heuristic/dead_flags.hpp"
#include "opt/best_versions.hpp"
#include "opt/patch_cost.hpp"

namespace whittle::opt {

/// What a patch must do to be kept.
enum class Threshold : uint8_t {
  Gain,
  Tie,  ///< It prepares for other patches, so it need not gain.
  /// It may trade one way of a branch for the other. Without a profile, it must not lose whichever way that mostly
  /// goes.
  Robust,
};

/// The one way in which passes change a function.
///
/// A patch that gains by its estimate is applied at once, unproved, so the pass goes on with the changed code. `commit`
/// later proves the result against the original. Few patches are wrong, so that mostly takes one proof for all of them;
/// if it fails, the patch to drop is the nearest to where it failed, or is found by bisection.
class Editor {
 public:
  /// Starts from the best version. Throws `Unsupported` if its control flow or its stack is not understood.
  Editor(FunctionContext& function, BestVersions& versions);
  Editor(const Editor&) = delete;
  Editor& operator=(const Editor&) = delete;

  const ir::BlockGraph& graph() const { return graph_; }
  const ir::Layout& layout() const { return layout_; }
  const FunctionAnalyses& analyses() const { return analyses_; }
  const PatchCosts& costs() const { return costs_; }
  double frequency(BlockId id) const { return costs_.frequencies()[id].expected(); }
  /// The blocks that could be reached when the pass began: the hottest first for speed, and else in reverse post-order.
  /// A patch may remove some, so check with `BlockGraph::contains`.
  std::vector<BlockId> blocks() const;
  ir::Patch patch() const { return ir::Patch(graph_); }
  const verify::Budget& budget() const { return budget_; }
  /// Whether the pass should stop.
  bool is_spent() const { return context.has_spent(budget_); }

  /// What is known of a patch besides its code.
  struct Notes {
    const rules::Rule* rule = nullptr;  ///< The one that asks for it.
    uint64_t proof_work = 0;            ///< What it took to prove by itself.
  };
  /// Says whether the patch is kept. References to the blocks that it replaces stay valid until the next `commit`.
  /// `confirm`, if given, is asked last, since it may be dear.
  bool propose(ir::Patch patch, const Notes& notes, const std::function<bool()>& confirm = {});
  bool propose(ir::Patch patch) { return propose(std::move(patch), Notes()); }
  /// Makes a patch whatever it costs, and keeps it only if `more`, which may make others, makes it gain in all.
  bool propose_with(ir::Patch patch, const std::function<void()>& more);

  /// Brings the analyses up to date for a pass, or several, that may work until `budget` is spent.
  void begin(const verify::Budget& budget);
  /// Runs `work` as the pass of this name. Says whether a patch was kept.
  bool run_as(std::string_view pass, Threshold threshold, const std::function<void()>& work);
  /// For speed, lets the function grow from now on.
  void allow_growth();
  /// Proves the patches so far and ranks the result. Says whether it kept them all.
  bool commit();

  /// Records that all passes have run on the code as it is now, and found nothing. That holds until it changes.
  void mark_fixed_point() { is_at_fixed_point_ = true; }
  bool is_at_fixed_point() const { return is_at_fixed_point_; }

  FunctionContext& context;

 private:
  struct Entry {
    ir::Change change;
    std::string_view pass;
    uint64_t signature = 0;  ///< It is the same for a patch that a pass proposes again.
    Notes notes;
    BlockCost difference;
  };

  std::optional<Refusal> objection(const BlockCost& difference) const;
  void keep(Entry entry, const PatchCosts::Estimate& estimate);
  void note_change();
  std::optional<ir::Function> laid_out() const;
  std::optional<Version> costed();
  verify::Budget proof_budget() const;
  bool passes(Refusal check);
  void go_to(size_t count);
  size_t bisect(Refusal check);
  std::optional<size_t> nearest_patch(size_t statement) const;
  size_t find_culprit(Refusal check);
  void drop(size_t culprit, Refusal check);
  void commit_layout();
  void credit();
  void start_afresh();

  BestVersions& versions_;
  ir::BlockGraph graph_;
  heuristic::FlagLiveness flags_;
  ir::Layout layout_;
  FunctionAnalyses analyses_;
  PatchCosts costs_;
  verify::Budget budget_;
  std::string_view pass_;
  Threshold threshold_ = Threshold::Gain;

  std::vector<Entry> history_;  ///< The patches since the last commit.
  size_t applied_ = 0;          ///< How many of them the graph has. It is fewer than all only during a bisection.
  absl::flat_hash_set<uint64_t> banned_;
  std::set<size_t> stuck_at_;  ///< The statements at which proofs have failed.
  sim::Cost committed_;        ///< The function's cost at the last commit.
  uint64_t spare_work_;  ///< Work that all commits together may add to their budgets, to find the patches that fail.
  BlockCost excess_;     ///< How much more than the original the function costs now.
  int64_t most_growth_ = 0;
  bool has_laid_out_ = false;
  bool is_at_fixed_point_ = false;
  bool is_stale_ = true;  ///< Whether `costs_` is due to be refreshed.
};

}  // namespace whittle::opt
