#pragma once

#include "opt/survey.hpp"
#include "sim/cost.hpp"

/// Changes that look across the blocks of a function. They are only likely to be right and to gain: each is proved and
/// costed like any other.
namespace whittle::opt {

/// New code for steps `first` to `last - 1`.
struct Edit {
  size_t first = 0;
  size_t last = 0;
  std::vector<isa::Instruction> code{};
  std::optional<size_t> target{};  ///< If set, the first instruction is a branch that is to go to this step.
};
/// Edits that stand or fall together.
using Change = std::vector<Edit>;

/// Drops each instruction whose result is in its register already, and turns into a copy each that is dearer than one
/// from a register that has it. Loads from the frame count only if it is private.
std::vector<Change> reuse_values(const Survey& survey, bool is_frame_private);
/// Drops the stores to a private frame that nothing loads.
std::vector<Change> drop_idle_stores(const Survey& survey);
/// Gives live ranges the registers with which copies go and short forms fit.
std::vector<Change> rename_registers(const Survey& survey, sim::Goal goal, uint64_t& work);
/// Returns in place of jumping to a return, and fills empty delay slots from where their branches go.
std::vector<Change> improve_jumps(const Survey& survey, sim::Goal goal);

/// The edit that puts `code`, which is one instruction or none, in place of one step of a node.
Edit edit_of(const Survey& survey, size_t node, size_t step, std::optional<isa::Instruction> code);

}  // namespace whittle::opt
