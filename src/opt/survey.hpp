#pragma once

#include "asm/read/module.hpp"
#include "heuristic/demands.hpp"
#include "heuristic/values.hpp"
#include "opt/instr_info.hpp"
#include "rules/matcher.hpp"
#include "sim/cost.hpp"
#include "sim/frequencies.hpp"

namespace whittle::opt {

/// What holds for every version of a function.
struct Site {
  const assembly::Module& module;
  const analysis::Contract& contract;
  const InstrInfo& phrases;
  const sim::Model& model;
  const rules::Matcher& matcher;
  sim::Goal goal;
  heuristic::Values::Privacy is_private;
  heuristic::Values::Privacy survives_calls;
  bool has_profile = false;
};

/// What is known of one version of a function, and which of its instructions may be changed.
class Survey {
 public:
  Survey(const Site& at, ir::Function of);
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;

  const ir::Instruction& operator[](size_t insn) const { return function.insns[insn]; }
  size_t size() const { return function.insns.size(); }
  /// One past the last instruction of a node.
  size_t end_of(size_t node) const { return node + cfg[node].size; }
  /// The node that an instruction belongs to, if it can be reached.
  std::optional<size_t> node_of(size_t insn) const { return insn < size() ? node_of_[insn] : std::nullopt; }

  /// Whether a node may be written anew, moved, copied or dropped.
  bool can_edit(size_t node) const { return node < size() && is_editable_[node]; }
  /// Whether its instructions may also change places with others, its slot included.
  bool can_reorder(size_t node) const;

  /// The nodes that lead to a node, once for each way. The entry counts as `kEntry`.
  const std::vector<size_t>& predecessors(size_t node) const { return predecessors_[node]; }
  /// The node from which control runs on into this one.
  std::optional<size_t> falls_from(size_t node) const;
  /// Whether control comes to a node only by running on from the one before.
  bool only_follows(size_t node) const { return predecessors(node).size() == 1 && falls_from(node); }
  bool is_plain(size_t node) const { return can_edit(node) && !function.insns[node].effect->transfers(); }
  /// Whether a node is a branch that may be edited, and that is always taken; or that may go either way.
  bool is_jump(size_t node) const { return is_branch(node) && !cfg[node].next; }
  bool is_fork(size_t node) const { return is_branch(node) && cfg[node].next; }
  bool has_empty_slot(size_t node) const { return cfg[node].size == 2 && is_idle(function.insns[node + 1]); }
  bool have_same_instructions(size_t a, size_t b) const;
  /// The plain nodes that control runs through from `first` on, and the same up to `last`. No way joins between them.
  size_t plain_end(size_t first) const;
  size_t plain_start(size_t last) const;

  /// Whether an instruction only computes, or loads from a literal or a private slot, so that it may run where it did
  /// not.
  bool is_pure(size_t insn) const;
  /// Whether two instructions may trade places, if nothing reads what both write to `ignored`.
  bool commute(size_t a, size_t b, const RegSet& ignored = {}) const;
  /// The private slot that an instruction's access is to, by offset from the stack pointer on entry.
  std::optional<int64_t> slot_of(size_t insn, size_t access) const;
  /// What is live after an instruction, wherever its node goes.
  RegSet live_after(size_t insn) const;
  /// The registers that new code may give a value of this one's kind, if they are free.
  std::vector<Reg> spare_like(Reg reg) const;
  const heuristic::Demands& demands() const;

  static constexpr size_t kEntry = SIZE_MAX;

  const Site& site;
  const ir::Function function;
  const analysis::Cfg cfg;
  const std::vector<analysis::Loop> loops;
  const analysis::Liveness liveness;
  const heuristic::Values values;
  const sim::Frequencies frequencies;

 private:
  bool is_branch(size_t node) const {
    return can_edit(node) && cfg[node].transfer == analysis::Transfer::Branch && !function.insns[node].link();
  }
  bool is_free(size_t node, const std::map<size_t, size_t>& symbols_in) const;
  bool loads_literal(size_t insn) const;

  std::vector<std::optional<size_t>> node_of_;
  std::vector<std::vector<size_t>> predecessors_;
  std::vector<bool> is_editable_;
  mutable std::optional<heuristic::Demands> demands_;
};

/// Adds an instruction to a hash by which code is known again in a later version of its function.
uint64_t hash_with(uint64_t hash, const ir::Instruction& insn);

}  // namespace whittle::opt
