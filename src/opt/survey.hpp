#pragma once

#include "code/heuristic/demands.hpp"
#include "code/heuristic/values.hpp"
#include "code/module.hpp"
#include "opt/phrasebook.hpp"
#include "rules/matcher.hpp"
#include "sim/cost.hpp"
#include "sim/odds.hpp"

namespace whittle::opt {

/// What holds for every version of a function.
struct Site {
  const code::Module& module;
  const code::Contract& contract;
  const Phrasebook& phrases;
  const sim::Model& model;
  const rules::Matcher& matcher;
  sim::Goal goal;
  code::Values::Privacy is_private;
  code::Values::Privacy survives_calls;
  bool has_profile = false;
};

/// What is known of one version of a function, and which of its steps may be changed.
class Survey {
 public:
  Survey(const Site& at, code::Function of);
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;

  const code::Step& operator[](size_t step) const { return function.steps[step]; }
  size_t size() const { return function.steps.size(); }
  /// One past the last step of a node.
  size_t end_of(size_t node) const { return node + flow[node].size; }
  /// The node that a step belongs to, if it can be reached.
  std::optional<size_t> node_of(size_t step) const { return step < size() ? node_of_[step] : std::nullopt; }

  /// Whether a node may be written anew, moved, copied or dropped.
  bool can_edit(size_t node) const { return node < size() && is_editable_[node]; }
  /// Whether its steps may also change places with others, its slot included.
  bool can_reorder(size_t node) const;

  /// The nodes that lead to a node, once for each way. The entry counts as `kEntry`.
  const std::vector<size_t>& predecessors(size_t node) const { return predecessors_[node]; }
  /// The node from which control runs on into this one.
  std::optional<size_t> falls_from(size_t node) const;
  /// Whether control comes to a node only by running on from the one before.
  bool only_follows(size_t node) const { return predecessors(node).size() == 1 && falls_from(node); }
  bool is_plain(size_t node) const { return can_edit(node) && !function.steps[node].effect->transfers(); }
  /// Whether a node is a branch that may be edited, and that is always taken; or that may go either way.
  bool is_jump(size_t node) const { return is_branch(node) && !flow[node].next; }
  bool is_fork(size_t node) const { return is_branch(node) && flow[node].next; }
  bool has_empty_slot(size_t node) const { return flow[node].size == 2 && is_idle(function.steps[node + 1]); }
  bool have_same_instructions(size_t a, size_t b) const;
  /// The plain nodes that control runs through from `first` on, and the same up to `last`. No way joins between them.
  size_t plain_end(size_t first) const;
  size_t plain_start(size_t last) const;

  /// Whether a step only computes, or loads from a literal or a private slot, so that it may run where it did not.
  bool is_pure(size_t step) const;
  /// Whether two steps may trade places, if nothing reads what both write to `ignored`.
  bool commute(size_t a, size_t b, const RegSet& ignored = {}) const;
  /// The private slot that a step's access is to, by offset from the stack pointer on entry.
  std::optional<int64_t> slot_of(size_t step, size_t access) const;
  /// What is live after a step, wherever its node goes.
  RegSet live_after(size_t step) const;
  /// The registers that new code may give a value of this one's kind, if they are free.
  std::vector<Reg> spare_like(Reg reg) const;
  const code::Demands& demands() const;

  static constexpr size_t kEntry = SIZE_MAX;

  const Site& site;
  const code::Function function;
  const code::Flow flow;
  const std::vector<code::Loop> loops;
  const code::Liveness liveness;
  const code::Values values;
  const sim::Odds odds;

 private:
  bool is_branch(size_t node) const {
    return can_edit(node) && flow[node].transfer == code::Transfer::Branch && !function.steps[node].link();
  }
  bool is_free(size_t node, const std::map<size_t, size_t>& symbols_in) const;
  bool loads_literal(size_t step) const;

  std::vector<std::optional<size_t>> node_of_;
  std::vector<std::vector<size_t>> predecessors_;
  std::vector<bool> is_editable_;
  mutable std::optional<code::Demands> demands_;
};

/// Adds a step to a hash by which code is known again in a later version of its function.
uint64_t hash_with(uint64_t hash, const code::Step& step);

}  // namespace whittle::opt
