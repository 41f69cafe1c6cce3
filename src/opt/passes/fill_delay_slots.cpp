// fill-delay-slots: layout fills a delay slot from before its jump. Where that leaves a nop, or a slot that is mostly
// annulled, this pass fetches an instruction from where the jump goes.

#include "opt/passes/passes.hpp"
#include "opt/passes/uses.hpp"

namespace whittle::opt {
namespace {

using SlotSource = ir::Terminator::SlotSource;

class SlotFiller {
 public:
  SlotFiller(Editor& editor, BlockId id) : editor_(editor), graph_(editor.graph()), id_(id), end_(graph_[id].end) {}

  void run() {
    if (end_.is_goto()) {
      copy_from_target(end_.next, false);
    } else if (end_.leaves() && graph_[id_].body.empty() && !end_.next) {
      copy_exit_upwards();
    } else if (end_.is_fork()) {
      fill_branch();
    }
  }

 private:
  void fill_branch() {
    const bool jumps_if_taken = editor_.layout().fall_through(id_) != end_.taken;
    const std::optional<BlockId> target = jumps_if_taken ? end_.taken : end_.next;
    const std::optional<BlockId> follower = jumps_if_taken ? end_.next : end_.taken;
    const bool prefers_target =
        editor_.costs().frequencies().on_edge(id_, target.value_or(id_)) > editor_.frequency(id_) / 2;
    const auto from_target = [&] { return copy_from_target(target, false) || copy_from_target(target, true); };
    if ((prefers_target && from_target()) || speculate() || prefers_target) return;
    if (!copy_from_target(follower, true)) from_target();
  }

  bool is_independent(const ir::Instruction& insn) const {
    return !end_.is_fork() || (end_.jump && ir::is_independent_of(*end_.jump, insn));
  }

  /// Moves an instruction of a successor to before the branch.
  bool speculate() {
    for (Speculable& early : speculable_after(editor_, id_)) {
      if (!ir::fits_slot(early.insn) || !is_independent(early.insn)) continue;
      ir::Block& block = early.patch.edit(id_);
      block.body.push_back(early.insn);
      block.end.slot = SlotSource::Body;
      if (editor_.propose(std::move(early.patch))) return true;
    }
    return false;
  }

  /// Copies the first instruction of a successor into the slot, and goes to the second instead. Unless the slot is to
  /// be annulled, that must be harmless on the other edge.
  bool copy_from_target(std::optional<BlockId> to, bool annuls) {
    if (!to || graph_[*to].body.empty() || editor_.layout().lends_first(*to)) return false;
    const ir::Instruction& first = graph_[*to].body[0];
    const BlockId other = (end_.taken == to ? end_.next : end_.taken).value_or(*to);
    const auto is_harmless = [&] {
      return editor_.analyses().is_pure(first) &&
             (first.effect->written & editor_.analyses().liveness().on_entry(other)).none();
    };
    if (!ir::fits_slot(first) || (end_.is_fork() && !annuls && !(is_independent(first) && is_harmless()))) return false;

    ir::Patch patch = editor_.patch();
    const BlockId rest = patch.split({.block = *to, .index = 1});
    const BlockId from = *to == id_ ? rest : id_;
    const BlockId goal = annuls ? patch.add_below(from, {.body = {first}, .end = ir::Terminator::to(rest)}) : rest;
    patch.redirect(from, *to, goal);
    ir::Block& block = patch.edit(from);
    block.end.slot = annuls ? SlotSource::Taken : SlotSource::Body;
    if (!annuls) block.body.push_back(first);
    if (annuls && block.end.jump && block.end.taken != goal) {
      const std::optional<ir::Instruction> plain = editor_.context.info.annulling(*block.end.jump, false);
      block.end.jump = plain ? editor_.context.info.inverse(*plain) : plain;
      std::swap(block.end.taken, block.end.next);
    }
    return (block.end.jump || block.end.is_goto()) && editor_.propose(std::move(patch));
  }

  /// A block that falls into a bare return gets a return of its own, whose slot it can fill.
  void copy_exit_upwards() {
    const std::optional<BlockId> above = editor_.layout().falls_from(id_);
    if (!above || graph_[*above].body.empty() || !graph_[*above].end.is_goto()) return;
    ir::Patch patch = editor_.patch();
    patch.edit(*above).end = end_;
    editor_.propose(std::move(patch));
  }

  Editor& editor_;
  const ir::BlockGraph& graph_;
  BlockId id_;
  const ir::Terminator& end_;
};

}  // namespace

void fill_delay_slots(Editor& editor) {
  each_block(editor, [&](BlockId id) {
    if (!editor.graph()[id].end.is_frozen() && editor.layout().of(id).has_wasted_slot) SlotFiller(editor, id).run();
  });
}

}  // namespace whittle::opt
