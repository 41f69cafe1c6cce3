#pragma once

#include "code/liveness.hpp"
#include "code/module.hpp"
#include "code/values.hpp"

namespace whittle::opt {

using isa::Reg;
using isa::RegSet;
using term::Term;

/// What is known of one version of a function, and which of its steps may be changed.
class Survey {
 public:
  Survey(const code::Module& of_module, const code::Function& of, const code::Contract& under);
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;

  /// Whether a node may be written anew where it is.
  bool can_rewrite(size_t node) const;
  /// Whether it may also change places with others, its slot included.
  bool can_move(size_t node) const;
  /// Whether the steps are all that their statements say. A statement is rewritten whole or not at all.
  bool are_whole(size_t first, size_t last) const;
  bool is_unwind_between(size_t early, size_t late) const;
  bool has_unwind_notes() const { return !unwind_notes_.empty(); }
  /// How many branches go to a step.
  size_t branches_to(size_t step) const { return branches_to_[step]; }
  bool is_loop_head(size_t node) const { return std::ranges::find(loops, node, &code::Loop::head) != loops.end(); }
  /// How much more often than the entry a node is taken to run.
  double weight(size_t node) const;
  /// The instruction that copies a register and changes none of `live` besides, if the target has one.
  std::optional<isa::Instruction> copy(Reg to, Reg from, const RegSet& live) const;

  const code::Module& module;
  const code::Function& function;
  const code::Contract& contract;
  const code::Flow flow;
  const std::vector<code::Loop> loops;
  const code::Liveness liveness;
  const code::Values values;

 private:
  bool only_takes_time(const code::Loop& loop) const;

  std::set<size_t> timed_;  ///< The nodes of loops that must keep their timing.
  std::set<size_t> unwind_notes_;
  std::vector<size_t> branches_to_;
  std::map<size_t, size_t> steps_in_;    ///< By statement.
  std::map<size_t, size_t> symbols_in_;  ///< How many of those name data.
};

/// The register that a step copies and the one that it copies to, if it does no more than that and set flags.
std::optional<std::pair<Reg, Reg>> copied_by(const code::Step& step);

}  // namespace whittle::opt
