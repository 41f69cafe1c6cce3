#include "opt/regions/stretch.hpp"

namespace whittle::opt {
namespace {

std::vector<ir::Instruction> code_of(const ir::BlockGraph& graph, const Stretch& stretch) {
  std::vector<ir::Instruction> code;
  code.reserve(stretch.last - stretch.first);
  for (size_t index = stretch.first; index < stretch.last; ++index) code.push_back(graph[stretch.block][index]);
  return code;
}

}  // namespace

std::vector<Stretch> stretches_of(const ir::BlockGraph& graph, BlockId id) {
  constexpr size_t kLongestStretch = 48;
  const ir::Block& block = graph[id];
  const ir::Terminator& end = block.end;
  const bool takes_branch = end.jump && end.next && !end.is_goto() && !end.is_frozen() && !end.landing &&
                            end.slot == ir::Terminator::SlotSource::Body && end.jump->effect->skips_slot.is_zero();
  const size_t size = block.body.size() + (takes_branch ? 1 : 0);
  const auto fits = [&](size_t index) {
    return index == block.body.size() || (!block[index].is_frozen && !block[index].effect->target);
  };
  std::vector<Stretch> stretches;
  for (size_t first = 0; first < size;) {
    size_t last = first;
    while (last < size && last - first < kLongestStretch && fits(last)) ++last;
    if (last > first) stretches.push_back({.block = id, .first = first, .last = last});
    first = std::max(last, first + 1);
  }
  return stretches;
}

Dag dag_of(const Editor& editor, const Stretch& stretch) {
  FunctionContext& context = editor.context;
  const FunctionAnalyses& analyses = editor.analyses();
  const Position last{.block = stretch.block, .index = stretch.last - 1};
  Dag dag(context.info, context.abi, editor.graph().function(),
          analyses.values().before({.block = stretch.block, .index = stretch.first}).registers,
          context.contract.reserved);
  dag.append(code_of(editor.graph(), stretch));
  dag.keep(analyses.liveness().after(last));
  dag.exit_demands = analyses.demands().after(last).masks;
  dag.remove_dead_nodes();
  context.work += budgets::price::kDag * (stretch.last - stretch.first);
  return dag;
}

ir::Patch patch_for(const Editor& editor, const Stretch& stretch, ir::Fragment code,
                    const std::optional<ir::Terminator>& end) {
  const ir::Block& old = editor.graph()[stretch.block];
  const std::vector<ir::Instruction> made =
      ir::in_place_of(code_of(editor.graph(), stretch), std::move(code.instructions));
  const auto slot_of = [&](size_t jump) {
    return made[jump].effect->has_slot ? std::optional(made[jump + 1]) : std::nullopt;
  };
  ir::Patch patch = editor.patch();
  BlockId id = stretch.block;
  std::vector<ir::Instruction>& head = patch.edit(id).body;
  head.erase(head.begin() + static_cast<ptrdiff_t>(stretch.first), head.end());
  for (size_t i = 0; i < made.size(); ++i) {
    const auto guard = code.branches.find(i);
    if (guard != code.branches.end()) {
      const BlockId join = patch.add_below(id, {});
      const auto guarded = std::span(made).first(guard->second).subspan(i + (slot_of(i) ? 2 : 1));
      const BlockId arm =
          guarded.empty()
              ? join
              : patch.add_below(id, {.body = {guarded.begin(), guarded.end()}, .end = ir::Terminator::to(join)});
      ir::Instruction branch = made[i];
      branch.probability = 0.5;
      patch.end_with(id, {.kind = ir::Terminator::Kind::Branch, .jump = std::move(branch), .next = arm, .taken = join},
                     slot_of(i));
      id = join;
      i = guard->second - 1;
    } else if (made[i].effect->target) {
      ir::Terminator closing = old.end;
      closing.jump = made[i];
      patch.end_with(id, std::move(closing), slot_of(i));
      return patch;
    } else {
      patch.edit(id).body.push_back(made[i]);
    }
  }
  ir::Block& tail = patch.edit(id);
  std::ranges::copy(std::span(old.body).subspan(std::min(stretch.last, old.body.size())),
                    std::back_inserter(tail.body));
  tail.end = end.value_or(old.end);
  return patch;
}

}  // namespace whittle::opt
