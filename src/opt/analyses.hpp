#pragma once

#include "heuristic/values.hpp"
#include "ir/layout.hpp"
#include "ir/patch.hpp"
#include "opt/context.hpp"

namespace whittle::opt {

using ir::BlockId;
using ir::Position;
using Loop = FlowGraph<BlockId>::Loop;

/// The analyses of the function that is being changed. Each is worked out when a pass first asks for it, and follows
/// the pass's patches in time that goes by their size. That loses a little precision, so the next pass starts afresh.
class FunctionAnalyses {
 public:
  FunctionAnalyses(FunctionContext& context, const ir::BlockGraph& graph, heuristic::Values::Frame frame);

  /// The edges as they were when the pass began.
  const FlowGraph<BlockId>& flow() const { return flow_; }
  const heuristic::Liveness& liveness() const;
  const heuristic::Demands& demands() const;
  const heuristic::Values& values() const;
  /// Null if no pass has asked for them.
  const heuristic::Values* cached_values() const { return values_.get(); }
  /// The instructions of the function when the pass began.
  size_t size() const { return size_; }

  /// Whether an instruction may be changed, moved or dropped, and neither jumps nor traps.
  static bool is_plain(const ir::Instruction& insn) { return !insn.is_frozen && !insn.effect->transfers(); }
  /// Whether it only computes, or loads a literal or a private slot, so that it may run where it did not.
  bool is_pure(const ir::Instruction& insn) const;
  /// Whether two instructions may trade places, if nothing reads what both write to `ignored`.
  bool commute(const ir::Instruction& a, const ir::Instruction& b, const RegSet& ignored = {}) const;
  /// The private slot of the frame that an access is to, by its offset from the stack pointer on entry.
  std::optional<int64_t> slot_of(const ir::Instruction& insn, size_t access) const;
  bool survives_calls(int64_t slot) const { return frame_.survives_calls(slot); }
  /// The registers of this one's kind that new code may use, if they are free, in order of preference.
  std::vector<Reg> spare_like(Reg reg) const;
  /// The registers in which new code keeps nothing across an instruction: none, unless it is a call.
  RegSet unsafe_across(const ir::Instruction& insn) const;

  void update(const ir::Change& change);
  /// Drops all results, if the graph has changed since they were worked out.
  void refresh();
  /// For changes that `update` has not been told of.
  void invalidate();

 private:
  bool loads_literal(const ir::Instruction& insn) const;

  FunctionContext& context_;
  const ir::BlockGraph& graph_;
  heuristic::Values::Frame frame_;
  FlowGraph<BlockId> flow_;
  size_t size_ = 0;
  bool has_changed_ = true;
  mutable std::unique_ptr<heuristic::Liveness> liveness_;
  mutable std::unique_ptr<heuristic::Demands> demands_;
  mutable std::unique_ptr<heuristic::Values> values_;
};

}  // namespace whittle::opt
