// hoist-invariants: computes before a loop what each iteration computes alike, in a spare register if need be.

#include "opt/passes/passes.hpp"
#include "opt/passes/uses.hpp"

namespace whittle::opt {
namespace {

class InvariantHoister {
 public:
  InvariantHoister(Editor& editor, const Loop& loop)
      : editor_(editor), graph_(editor.graph()), analyses_(editor.analyses()), loop_(loop), patch_(editor.patch()) {
    for (const BlockId id : loop.body) {
      for (size_t index = 0; index < graph_[id].size(); ++index)
        note(graph_[id][index], index < graph_[id].body.size());
    }
    busy_ = changed_ | analyses_.liveness().on_entry(loop.head);
  }

  bool run() {
    std::vector<BlockId> entries;
    double entered = 0;
    for (const BlockId from : graph_.predecessors(loop_.head)) {
      if (loop_.body.contains(from)) continue;
      entries.push_back(from);
      entered += editor_.costs().frequencies().on_edge(from, loop_.head);
    }
    for (const BlockId id : loop_.body) {
      for (Position at{.block = id}; at.index < graph_[id].body.size() && editor_.frequency(id) > 2 * entered;
           ++at.index)
        hoist(at);
    }
    return !code_.empty() && add_preheader(entries) && editor_.propose(std::move(patch_));
  }

 private:
  void note(const ir::Instruction& insn, bool may_call) {
    const RegSet unsafe = may_call ? analyses_.unsafe_across(insn) : RegSet();
    rewritten_ |= (changed_ & insn.effect->written) | unsafe;
    changed_ |= insn.effect->written | unsafe;
    if (insn.effect->event == isa::Event::System) rewritten_ = changed_.set();
    for (size_t i = 0; i < insn.frame_offsets.size(); ++i) {
      if (insn.effect->accesses[i].is_store) stored_.insert(insn.frame_offsets[i]);
    }
    calls_ = calls_ || unsafe.any();
    has_barrier_ = has_barrier_ || insn.effect->sees_whole_frame();
  }

  bool is_invariant(const ir::Instruction& insn) const {
    const RegSet flags = editor_.context.isa.flags & analyses_.liveness().on_entry(loop_.head);
    const auto may_change = [&](int64_t slot) {
      return has_barrier_ || stored_.contains(slot) || (calls_ && !analyses_.survives_calls(slot));
    };
    return (insn.effect->reads & changed_).none() && (insn.effect->written & flags).none() &&
           std::ranges::none_of(insn.frame_offsets, may_change);
  }

  void hoist(Position at) {
    const ir::Instruction& insn = graph_[at];
    const std::optional<Reg> reg =
        edited_.contains(at) || !is_invariant(insn) ? std::nullopt : sole_result(editor_, at);
    if (!reg) return;
    if (!rewritten_[*reg] && !analyses_.liveness().on_entry(loop_.head)[*reg]) {
      take(at, insn);
      return;
    }
    const std::optional<Uses> uses = uses_of(editor_, at, *reg);
    const auto can_change = [&](Position use) {
      return !edited_.contains(use) && loop_.body.contains(use.block) &&
             (!uses->has_other_definition ||
              analyses_.values().before(use, *reg) ==
                  analyses_.values().before({.block = at.block, .index = at.index + 1}, *reg));
    };
    if (!uses || !std::ranges::all_of(uses->positions, can_change)) return;
    for (const Reg home : analyses_.spare_like(*reg)) {
      if (!busy_[home] && rename(at, *reg, home, uses->positions)) return;
    }
  }

  bool rename(Position at, Reg reg, Reg home, std::span<const Position> uses) {
    const std::optional<ir::Instruction> early = writing(graph_[at], reg, home);
    std::vector<ir::Instruction> readers;
    for (const Position use : uses) {
      if (std::optional<ir::Instruction> reader = reading(graph_[use], reg, home))
        readers.push_back(*std::move(reader));
    }
    if (!early || readers.size() < uses.size()) return false;
    for (size_t i = 0; i < uses.size(); ++i) patch_.replace(uses[i], std::move(readers[i]));
    edited_.insert(uses.begin(), uses.end());
    busy_.set(home);
    take(at, *early);
    return true;
  }

  void take(Position at, const ir::Instruction& early) {
    code_.push_back(early);
    patch_.erase(at);
    edited_.insert(at);
  }

  bool add_preheader(std::span<const BlockId> entries) {
    const auto is_frozen = [&](BlockId from) { return graph_[from].end.is_frozen() || graph_[from].end.landing; };
    if (std::ranges::any_of(entries, is_frozen)) return false;
    if (entries.size() == 1 && entries[0] != ir::kEntry && graph_[entries[0]].end.is_goto())
      return patch_.insert_on_edge(entries[0], loop_.head, code_);
    const BlockId preheader = patch_.add_below(graph_.above(loop_.head).value_or(ir::kEntry),
                                               {.body = code_, .end = ir::Terminator::to(loop_.head)});
    for (const BlockId from : entries) patch_.redirect(from, loop_.head, preheader);
    return true;
  }

  Editor& editor_;
  const ir::BlockGraph& graph_;
  const FunctionAnalyses& analyses_;
  const Loop& loop_;
  RegSet changed_;
  RegSet rewritten_;  ///< Those that more than one instruction of the loop may change.
  RegSet busy_;
  std::set<int64_t> stored_;
  bool calls_ = false;
  bool has_barrier_ = false;
  ir::Patch patch_;
  std::vector<ir::Instruction> code_;
  std::set<Position> edited_;
};

}  // namespace

void hoist_invariants(Editor& editor) {
  std::set<BlockId> changed;  // The heads of the loops whose preheaders the loops around them do not yet include.
  const std::vector<Loop> loops = editor.analyses().flow().loops();
  for (const Loop& loop : std::views::reverse(loops)) {
    const bool is_stale = std::ranges::any_of(changed, [&](BlockId head) { return loop.body.contains(head); });
    if (!is_stale && !loop.has_side_entry && !editor.is_spent() && InvariantHoister(editor, loop).run())
      changed.insert(loop.head);
  }
}

}  // namespace whittle::opt
