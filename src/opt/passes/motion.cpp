#include "opt/passes/motion.hpp"

namespace whittle::opt {

size_t plain_start(const ir::Block& block, size_t end) {
  while (end > 0 && FunctionAnalyses::is_plain(block[end - 1])) --end;
  return end;
}

bool is_movable(const ir::Block& block) {
  return !block.end.is_frozen() && !block.end.landing && !block.end.is(ir::Terminator::Kind::RunsOff) &&
         (block.size() > 0 || !block.end.is(ir::Terminator::Kind::Stop)) &&
         std::ranges::none_of(block.body, &ir::Instruction::is_frozen);
}

BlockId destination_of(const ir::BlockGraph& graph, BlockId id) {
  constexpr int kMostHops = 8;
  for (int hops = 0; hops < kMostHops && graph[id].body.empty() && graph[id].end.is_goto(); ++hops)
    id = graph[id].end.next.value_or(id);
  return id;
}

size_t cycles_lost_by(const Editor& editor, const ir::Terminator& end) {
  const std::optional<ir::Instruction>& jump = end.jump ? end.jump : editor.context.info.jump();
  if (!jump) return 0;
  const sim::Model& model = editor.context.model;
  const std::vector<Term> unknown(jump->instruction.form->meaning().ports.size());
  const auto cycles = [&](bool is_taken) {
    return sim::estimate(model, jump->instruction, unknown, is_taken,
                         is_taken && end.is_fork() && model.target().core.remembers_loop)
        .slowest.issue;
  };
  return static_cast<size_t>(std::max(cycles(true) - (end.is_fork() ? cycles(false) : 0), 0));
}

bool CommonEnds::slides(const std::vector<Position>& list, size_t from_end) const {
  const Position own = list[list.size() - 1 - from_end];
  const ir::Instruction& insn = editor_.graph()[own];
  return std::ranges::all_of(std::span(list).last(from_end), [&](Position other) {
    return FunctionAnalyses::is_plain(insn) && FunctionAnalyses::is_plain(editor_.graph()[other]) &&
           editor_.analyses().commute(insn, editor_.graph()[other],
                                      ~editor_.analyses().liveness().after(std::max(own, other)));
  });
}

std::optional<std::pair<Position, Position>> CommonEnds::take() {
  constexpr size_t kFurthestSlide = 6;
  for (size_t i = 0; i < std::min(ours.size(), kFurthestSlide); ++i) {
    for (size_t k = 0; k < std::min(theirs.size(), kFurthestSlide); ++k) {
      const auto own = ours.end() - 1 - static_cast<ptrdiff_t>(i);
      const auto twin = theirs.end() - 1 - static_cast<ptrdiff_t>(k);
      const ir::Instruction& a = editor_.graph()[*own];
      const ir::Instruction& b = editor_.graph()[*twin];
      if (a.instruction != b.instruction || a.frame_offsets != b.frame_offsets || !slides(ours, i) ||
          !slides(theirs, k))
        continue;
      const std::pair taken(*own, *twin);
      ours.erase(own);
      theirs.erase(twin);
      return taken;
    }
  }
  return std::nullopt;
}

}  // namespace whittle::opt
