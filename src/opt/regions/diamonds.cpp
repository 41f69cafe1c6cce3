#include "opt/regions/diamonds.hpp"

#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::opt {
namespace {

constexpr size_t kLargestDiamond = 10;
constexpr size_t kLongestLead = 3;
constexpr size_t kMostDiamondInputs = 4;
constexpr size_t kMostDiamondOutputs = 2;

bool only_computes(const Editor& editor, const ir::Instruction& insn) {
  return editor.analyses().is_pure(insn) && !insn.effect->touches_memory() && !insn.instruction.has_symbol();
}

/// The blocks between a branch and its join, each after its predecessors; and last the join. Empty if there is none.
std::vector<BlockId> blocks_to_join(const Editor& editor, BlockId fork) {
  const ir::BlockGraph& graph = editor.graph();
  std::vector<BlockId> inside{fork};
  std::set<BlockId> open;
  for (size_t size = 1; size <= kLargestDiamond;) {
    std::ranges::copy(graph[inside.back()].end.successors(), std::inserter(open, open.end()));
    if (open.size() == 1 && !contains(inside, *open.begin())) {
      inside.erase(inside.begin());
      inside.push_back(*open.begin());
      return inside;
    }
    const auto is_ready = [&](BlockId id) {
      const ir::Block& block = graph[id];
      return !block.is_named && !contains(inside, id) && (block.end.is_goto() || block.end.is_fork()) &&
             std::ranges::all_of(graph.predecessors(id), [&](BlockId from) { return contains(inside, from); }) &&
             std::ranges::all_of(block.body, [&](const ir::Instruction& insn) { return only_computes(editor, insn); });
    };
    const auto next = std::ranges::find_if(open, is_ready);
    if (next == open.end()) break;
    size += std::max<size_t>(graph[*next].size(), 1);
    inside.push_back(open.extract(next).value());
  }
  return {};
}

class DiamondMaker {
 public:
  DiamondMaker(const Editor& editor, Position start, std::span<const BlockId> blocks)
      : editor_(editor), graph_(editor.graph()), context_(editor.context), start_(start), join_(blocks.back()) {
    add_code(start);
    for (const BlockId id : blocks.first(blocks.size() - 1)) add_code({.block = id});
  }

  std::optional<Diamond> make() const {
    const FunctionAnalyses& analyses = editor_.analyses();
    std::vector<Term> entry = analyses.values().before(start_).registers;
    std::vector<Reg> read;
    for (const ir::Instruction* insn : code_) {
      isa::each_member((insn->effect->reads | insn->effect->written) & analyses.liveness().before(start_),
                       [&](Reg reg) {
                         if (contains(read, reg)) return;
                         entry[reg] = stand_in(entry[reg], read.size());
                         read.push_back(reg);
                       });
    }
    const std::vector<Term> left = run_from(start_, {.registers = entry});
    const auto dag =
        std::make_shared<Dag>(context_.info, context_.abi, graph_.function(), entry, context_.contract.reserved);
    Region region(dag);
    dag->keep(analyses.liveness().on_entry(join_));
    for (const ir::Instruction* insn : code_) {
      region.old_code.push_back(insn->instruction);
      isa::each_member(insn->effect->written, [&](Reg reg) {
        if (!contains(dag->usable, reg)) dag->usable.push_back(reg);
      });
    }
    for (auto& [reg, value] : dag->exits) {
      if (left[reg] == entry[reg]) continue;
      value = dag->add_value(left[reg], context_.isa.registers[reg].file);
      Region::Value& output = region.outputs.emplace_back(region.value_at(value, left[reg]));
      if (const Bits mask = analyses.demands().on_entry(join_)[reg]; mask != 0) output.demanded = mask;
    }
    std::vector<Term> needed = region.variables();
    for (const Reg reg : read) {
      if (entry[reg].is_const() || std::erase(needed, term::variables(entry[reg])[0]) > 0)
        region.inputs.push_back(region.value_at(reg, entry[reg]));
    }
    region.old_cost = static_cast<unsigned>(cost_ + 0.01);
    if (region.inputs.size() > kMostDiamondInputs || region.outputs.size() > kMostDiamondOutputs || !needed.empty() ||
        !region.complete())
      return std::nullopt;
    return Diamond{.lead = {.block = start_.block, .first = start_.index, .last = graph_[start_.block].size()},
                   .join = join_,
                   .region = std::move(region)};
  }

 private:
  void add_code(Position first) {
    const ir::Block& block = graph_[first.block];
    const double runs = editor_.frequency(first.block) / editor_.frequency(start_.block);
    const double taken = block.end.is_goto() ? 1 : editor_.costs().frequencies().taken(block.end).expected();
    const size_t size =
        block.end.is_goto() && editor_.layout().fall_through(first.block) ? block.body.size() : block.size();
    for (size_t index = first.index; index < size; ++index) {
      const ir::Instruction& insn = *code_.emplace_back(&block[index]);
      const std::array<sim::Figures, 2>& figures = editor_.costs().timing_of(insn).figures;
      const double cycles = runs * std::lerp(figures[0].issue, figures[1].issue, taken);
      cost_ += sim::by_goal(context_.goal, cycles, context_.info.shortest(insn.instruction).bytes(), 1)[0];
    }
  }

  /// The registers at the join.
  std::vector<Term> run_from(Position at, heuristic::Values::State state) const {
    if (at.block == join_) return std::move(state.registers);
    const heuristic::Values& values = editor_.analyses().values();
    const ir::Block& block = graph_[at.block];
    for (const ir::Instruction& insn : std::span(block.body).subspan(at.index)) values.run(insn, state);
    std::vector<Term> registers = run_from({.block = block.end.next.value_or(join_)}, state);
    const Term jumps = block.end.is_fork() ? values.run(block[block.body.size()], state, false).jumps : Term();
    const std::vector<Term> taken =
        jumps ? run_from({.block = block.end.taken.value_or(join_)}, state) : std::vector<Term>();
    for (size_t reg = 0; reg < taken.size(); ++reg) registers[reg] = term::ite(jumps, taken[reg], registers[reg]);
    return registers;
  }

  const Editor& editor_;
  const ir::BlockGraph& graph_;
  const FunctionContext& context_;
  Position start_;
  BlockId join_;
  std::vector<const ir::Instruction*> code_;
  double cost_ = 0;  ///< By the goal.
};

}  // namespace

std::vector<Diamond> diamonds_at(const Editor& editor, BlockId id) {
  const ir::Block& block = editor.graph()[id];
  const std::vector<BlockId> blocks =
      block.end.is_fork() && editor.frequency(id) > 0 ? blocks_to_join(editor, id) : std::vector<BlockId>();
  std::vector<Diamond> diamonds;
  for (size_t lead = 0; !blocks.empty() && lead <= std::min(kLongestLead, block.body.size()); ++lead) {
    const Position start{.block = id, .index = block.body.size() - lead};
    if (lead > 0 && !only_computes(editor, block[start.index])) break;
    editor.context.work += budgets::price::kRegion * kLargestDiamond;
    if (std::optional<Diamond> diamond = DiamondMaker(editor, start, blocks).make())
      diamonds.push_back(*std::move(diamond));
  }
  return diamonds;
}

ir::Patch patch_for(const Editor& editor, const Diamond& diamond, ir::Fragment code) {
  return patch_for(editor, diamond.lead, std::move(code), ir::Terminator::to(diamond.join));
}

}  // namespace whittle::opt
