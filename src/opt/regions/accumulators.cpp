#include "opt/regions/accumulators.hpp"

namespace whittle::opt {
namespace {

constexpr size_t kMostCarried = 3;

/// Pairs of a register and the accumulator that its value moves to.
using Homes = std::vector<std::pair<Reg, Reg>>;

class AccumulatorFinder {
 public:
  AccumulatorFinder(const Editor& editor, const Loop& loop, BlockId id)
      : editor_(editor), graph_(editor.graph()), info_(editor.context.info), loop_(loop), id_(id) {
    for (const BlockId any : loop.body) {
      const ir::Block& block = graph_[any];
      for (size_t index = 0; index < block.size(); ++index) {
        const isa::Effect& effect = *block[index].effect;
        const bool is_within = any == id && index < block.body.size();
        (is_within ? written_ : elsewhere_) |= is_within ? effect.written : effect.written | effect.reads;
        if (effect.touches_memory()) elsewhere_ |= effect.reads;
        if (block[index].is_frozen || (effect.target && index < block.body.size())) elsewhere_.set();
      }
    }
  }

  void run(std::vector<WithAccumulators>& found) const {
    const RegSet live = editor_.analyses().liveness().on_entry(loop_.head);
    const std::vector<Reg> carried = isa::members(written_ & live & ~elsewhere_);
    std::vector<Reg> accumulators = isa::members(written_ & ~live & ~elsewhere_ & ~editor_.context.isa.flags);
    std::erase_if(accumulators, [&](Reg reg) { return carried.empty() || !is_accumulator(reg, carried[0]); });
    if (carried.size() > kMostCarried) return;
    std::vector<Homes> choices{{}};
    for (const Reg accumulator : accumulators) {
      for (size_t i = 0, count = choices.size(); i < count; ++i) {
        for (const Reg reg : carried) {
          if (std::ranges::find(choices[i], reg, &Homes::value_type::first) == choices[i].end())
            choices.emplace_back(choices[i]).emplace_back(reg, accumulator);
        }
      }
    }
    // Those that use the most accumulators come first.
    std::ranges::stable_sort(choices, std::greater(), &Homes::size);
    for (const Homes& homes : choices) {
      ir::Patch patch = editor_.patch();
      if (!homes.empty() && add_moves(homes, patch)) found.push_back({.patch = std::move(patch), .block = id_});
    }
  }

 private:
  bool is_accumulator(Reg reg, Reg other) const {
    const std::vector<isa::Register>& registers = editor_.context.isa.registers;
    return registers[reg].file != registers[other].file && info_.transfer(reg, other) && info_.transfer(other, reg);
  }

  std::vector<ir::Instruction> moves(const Homes& homes, bool goes_in) const {
    std::vector<ir::Instruction> code;
    for (const auto& [reg, home] : homes) {
      if (const auto& move = goes_in ? info_.transfer(home, reg) : info_.transfer(reg, home))
        code.emplace_back(*move, graph_[id_][0].statement);
    }
    return code;
  }

  bool add_moves(const Homes& homes, ir::Patch& patch) const {
    const std::vector<ir::Instruction> in = moves(homes, true);
    const std::vector<ir::Instruction> out = moves(homes, false);
    std::vector<ir::Instruction>& body = patch.edit(id_).body;
    body.insert(body.begin(), out.begin(), out.end());
    body.insert(body.end(), in.begin(), in.end());
    for (const BlockId id : loop_.body) {
      for (const BlockId from : graph_.predecessors(id)) {
        if (!loop_.body.contains(from) && !patch.insert_on_edge(from, id, in)) return false;
      }
      for (BlockId to : graph_[id].end.successors()) {
        if (loop_.body.contains(to)) continue;
        // What stands in the branch's delay slot must stay first.
        const bool is_lent = editor_.layout().lends_first(to);
        const BlockId from = is_lent ? std::exchange(to, patch.split({.block = to, .index = 1})) : id;
        if (!patch.insert_on_edge(from, to, out)) return false;
      }
    }
    return true;
  }

  const Editor& editor_;
  const ir::BlockGraph& graph_;
  const ir::InstrInfo& info_;
  const Loop& loop_;
  BlockId id_;
  RegSet written_;    ///< By the block.
  RegSet elsewhere_;  ///< Those that the rest of the loop, or an access, uses.
};

}  // namespace

std::vector<WithAccumulators> with_accumulators(const Editor& editor) {
  constexpr size_t kLargestLoop = 16;
  std::vector<WithAccumulators> found;
  for (const Loop& loop : editor.analyses().flow().loops()) {
    for (const BlockId id : loop.body) {
      if (loop.body.size() <= kLargestLoop && !editor.graph()[id].body.empty())
        AccumulatorFinder(editor, loop, id).run(found);
    }
  }
  return found;
}

}  // namespace whittle::opt
