// if-convert: runs the arms of a branch under predicates, or as conditional moves. On ARM, this becomes `addeq r0, r0,
// #1`:
//
//     bne 1f; add r0, r0, #1; 1:

#include "opt/passes/motion.hpp"
#include "opt/passes/passes.hpp"

namespace whittle::opt {
namespace {

constexpr size_t kLongestPredicatedArm = 12;

/// A block with a branch, to which predicated code is added.
class Predicator {
 public:
  Predicator(Editor& editor, BlockId id, const ir::Instruction& branch)
      : editor_(editor), graph_(editor.graph()), id_(id), branch_(branch), patch_(editor.patch()) {}

  /// Says whether it could. The branch's condition holds only until an instruction changes what it tests.
  bool add_body(BlockId arm, bool is_taken) {
    return std::ranges::all_of(graph_[arm].body, [&](const ir::Instruction& insn) {
      std::optional<ir::Instruction> guarded = predicated(insn, is_taken);
      if (!guarded) return false;
      patch_.edit(id_).body.push_back(*std::move(guarded));
      is_spoilt_ = insn.effect->target || (insn.effect->written & branch_.effect->reads).any();
      return true;
    });
  }

  bool go_to(BlockId next) {
    patch_.edit(id_).end = ir::Terminator::to(next);
    return editor_.propose(std::move(patch_));
  }

  /// Ends the block so that control goes on as after the arm, or else to `other`.
  bool end_like(BlockId arm, bool is_taken, BlockId other) {
    ir::Terminator end = graph_[arm].end;
    const bool rejoins = end.next && destination_of(graph_, *end.next) == destination_of(graph_, other);
    if (end.is_goto() && rejoins) return go_to(other);
    if (end.is_goto() && end.next && !is_spoilt_) {
      patch_.redirect(id_, arm, *end.next);
    } else if (end.jump && !end.is_goto() && (!end.next || rejoins) && editor_.context.info.has_predicates()) {
      end.jump = predicated(*end.jump, is_taken);
      if (!end.jump) return false;
      end.next = other;
      patch_.edit(id_).end = std::move(end);
    } else {
      return false;
    }
    return editor_.propose(std::move(patch_));
  }

 private:
  std::optional<ir::Instruction> predicated(const ir::Instruction& insn, bool is_taken) const {
    const Term& jumps = branch_.effect->jumps;
    std::optional<ir::Instruction> made =
        is_spoilt_ ? std::nullopt : editor_.context.info.predicated(insn, is_taken ? jumps : ~jumps);
    const double taken = branch_.probability.value_or(0.5);
    if (made && made->effect->target) made->probability = (is_taken ? taken : 1 - taken) * insn.probability.value_or(1);
    return made;
  }

  Editor& editor_;
  const ir::BlockGraph& graph_;
  BlockId id_;
  const ir::Instruction& branch_;
  ir::Patch patch_;
  bool is_spoilt_ = false;
};

/// A block that returns may be copied into the branch even if others lead to it.
bool is_convertible_arm(const ir::BlockGraph& graph, BlockId id) {
  const ir::Block& block = graph[id];
  return (graph.has_one_predecessor(id) || (block.body.empty() && block.end.leaves())) && is_movable(block) &&
         block.body.size() <= kLongestPredicatedArm && (!block.body.empty() || !block.end.is_goto());
}

void convert_if(Editor& editor, BlockId id) {
  const ir::BlockGraph& graph = editor.graph();
  const ir::Terminator& end = graph[id].end;
  if (!end.is_fork() || !end.jump || !end.next || !end.taken) return;
  for (const bool is_taken : {false, true}) {
    const BlockId arm = is_taken ? *end.taken : *end.next;
    const BlockId other = is_taken ? *end.next : *end.taken;
    if (arm == id || !is_convertible_arm(graph, arm)) continue;
    const auto join_of = [&](BlockId any) {
      return graph[any].end.is_goto() ? std::optional(destination_of(graph, graph[any].end.next.value_or(any)))
                                      : std::nullopt;
    };
    if (const std::optional<BlockId> join = join_of(arm);
        join && join == join_of(other) && is_convertible_arm(graph, other)) {
      Predicator both(editor, id, *end.jump);
      if (both.add_body(arm, is_taken) && both.add_body(other, !is_taken) && both.go_to(*join)) return;
    }
    Predicator one(editor, id, *end.jump);
    if (one.add_body(arm, is_taken) && one.end_like(arm, is_taken, other)) return;
  }
}

}  // namespace

void convert_ifs(Editor& editor) {
  each_block(editor, [&](BlockId id) { convert_if(editor, id); });
}

}  // namespace whittle::opt
