// thread-jumps: sends an edge past a jump, or past a branch whose outcome is known on that edge. A branch that always
// goes one way becomes a jump.

#include "opt/passes/motion.hpp"
#include "opt/passes/passes.hpp"

namespace whittle::opt {
namespace {

constexpr size_t kLongestThread = 6;

/// Whether a condition is known to hold, or to fail.
std::optional<bool> outcome_of(const heuristic::Values::State& state, const Term& condition) {
  const Term settled = condition ? state.settled(condition) : Term();
  return settled && settled.is_const() ? std::optional(settled.is_ones()) : std::nullopt;
}

bool fold_branch(Editor& editor, BlockId id) {
  const ir::BlockGraph& graph = editor.graph();
  const ir::Terminator& end = graph[id].end;
  if (!end.is_fork() || !end.taken || !end.next) return false;
  const heuristic::Values& values = editor.analyses().values();
  const std::optional<bool> is_taken =
      destination_of(graph, *end.taken) == destination_of(graph, *end.next)
          ? false
          : outcome_of(values.on_entry(id), values.of({.block = id, .index = graph[id].body.size()}).jumps);
  if (!is_taken) return false;
  ir::Patch patch = editor.patch();
  patch.edit(id).end = ir::Terminator::to(*is_taken ? *end.taken : *end.next);
  return editor.propose(std::move(patch));
}

/// Follows one edge up to the next branch.
class Threader {
 public:
  Threader(Editor& editor, BlockId from, BlockId to)
      : editor_(editor), graph_(editor.graph()), from_(from), to_(to), last_(to) {}

  void run() {
    if (const BlockId destination = destination_of(graph_, to_);
        destination != to_ && !editor_.layout().is_empty(to_)) {
      ir::Patch patch = editor_.patch();
      patch.redirect(from_, to_, destination);
      if (editor_.propose(std::move(patch))) return;
    }
    if (!gather()) return;
    const ir::Terminator& end = graph_[last_].end;
    const std::optional<bool> is_taken = end.jump ? outcome(*end.jump) : std::nullopt;
    const BlockId goal = (is_taken == true ? end.taken : end.next).value_or(to_);
    if (!is_taken || goal == to_) return;
    const std::vector<ir::Instruction> code = needed_at(goal);
    ir::Patch patch = editor_.patch();
    patch.redirect(from_, to_, goal);
    const bool is_free = graph_[from_].end.is_goto() || editor_.layout().fall_through(from_) == to_;
    if (!code.empty() && (!is_free || !patch.insert_on_edge(from_, goal, code))) return;
    reweigh(*is_taken, patch);
    editor_.propose(std::move(patch));
  }

 private:
  /// Collects the code up to a branch that other edges lead to as well. Says whether one comes soon.
  bool gather() {
    bool has_join = false;
    for (size_t hops = 0; hops < kLongestThread; ++hops) {
      const ir::Block& block = graph_[last_];
      if (last_ == from_ || code_.size() + block.body.size() > kLongestThread ||
          plain_start(block, block.body.size()) > 0)
        return false;
      std::ranges::copy(block.body, std::back_inserter(code_));
      has_join = has_join || graph_.predecessors(last_).size() > 1;
      if (!block.end.is_goto()) return has_join && block.end.is_fork();
      last_ = block.end.next.value_or(last_);
    }
    return false;
  }

  std::optional<bool> outcome(const ir::Instruction& branch) const {
    const heuristic::Values& values = editor_.analyses().values();
    heuristic::Values::State state = values.on_exit(from_, graph_[from_].end.taken == to_);
    RegSet read = branch.effect->reads;
    for (const ir::Instruction& insn : code_) read |= insn.effect->reads;
    isa::each_member(read, [&](Reg reg) { state.registers[reg] = state.settled(state.registers[reg]); });
    for (const ir::Instruction& insn : code_) values.run(insn, state);
    const Term jumps = values.run(branch, state, false).jumps;
    return outcome_of(state, jumps);
  }

  /// The instructions on the way that matter to the code at `goal`.
  std::vector<ir::Instruction> needed_at(BlockId goal) const {
    std::vector<ir::Instruction> needed;
    RegSet live = editor_.analyses().liveness().on_entry(goal);
    for (const ir::Instruction& insn : std::views::reverse(code_)) {
      if (editor_.analyses().is_pure(insn) && (insn.effect->written & live).none()) continue;
      live = (live & ~insn.effect->written) | insn.effect->reads;
      needed.insert(needed.begin(), insn);
    }
    return needed;
  }

  /// The runs that still come to the branch go its other way more often.
  void reweigh(bool is_taken, ir::Patch& patch) const {
    constexpr double kLeast = 1.0 / 64;
    const double all = editor_.frequency(last_);
    const double diverted = editor_.costs().frequencies().on_edge(from_, to_);
    std::optional<ir::Instruction>& jump = patch.edit(last_).end.jump;
    if (!jump || all - diverted < all * kLeast || all <= 0) return;
    const double taken = (all * jump->probability.value_or(0.5)) - (is_taken ? diverted : 0);
    jump->probability = std::clamp(taken / (all - diverted), kLeast, 1 - kLeast);
  }

  Editor& editor_;
  const ir::BlockGraph& graph_;
  BlockId from_;
  BlockId to_;
  BlockId last_;  ///< The block with the branch.
  std::vector<ir::Instruction> code_;
};

}  // namespace

void thread_jumps(Editor& editor) {
  const ir::BlockGraph& graph = editor.graph();
  each_block(editor, [&](BlockId id) {
    fold_branch(editor, id);
    for (const bool is_taken : {true, false}) {
      if (!graph.contains(id) || graph[id].end.is_frozen() || graph[id].end.landing) return;
      const std::optional<BlockId> to = is_taken ? graph[id].end.taken : graph[id].end.next;
      if (to && id != ir::kEntry) Threader(editor, id, *to).run();
    }
  });
}

}  // namespace whittle::opt
