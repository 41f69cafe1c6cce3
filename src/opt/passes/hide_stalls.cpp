// hide-stalls: moves instructions between a result and the instruction that waits for it.

#include "opt/passes/motion.hpp"
#include "opt/passes/passes.hpp"
#include "opt/passes/uses.hpp"

namespace whittle::opt {
namespace {

constexpr size_t kFurthestMove = 10;
constexpr size_t kInsnsOfContext = 2;

/// Slides one instruction at a time within a run of plain ones, for as long as that saves a cycle.
class StallHider {
 public:
  StallHider(Editor& editor, BlockId id, size_t first, size_t last)
      : editor_(editor), graph_(editor.graph()), id_(id), block_(graph_[id]), first_(first), last_(last) {
    if (const std::optional<BlockId> above = first == 0 ? editor.layout().falls_from(id) : std::nullopt) {
      if (graph_[*above].end.is_goto() && !graph_[*above].body.empty())
        lead_.push_back(item_for(graph_[*above].body.back()));
    }
    for (Position at{.block = id, .index = last}; trail_.size() < kInsnsOfContext && hops_ < kInsnsOfContext;)
      follow(at);
  }

  bool run() {
    Order own;
    for (Position at{.block = id_, .index = first_}; at.index < last_; ++at.index) {
      own.push_back(item_for(graph_[at]));
      own.back().dead = ~editor_.analyses().liveness().after(at);
    }
    const int64_t before = stalls(own);
    if (before == 0) return false;
    const Order best = improved(own);
    const int64_t least = stalls(best);
    const bool may_speculate = least > 0 && last_ == block_.body.size();
    for (Speculable& early : may_speculate ? speculable_after(editor_, id_) : std::vector<Speculable>()) {
      if (!editor_.analyses().commute(early.insn, block_[last_])) continue;
      Order longer = best;
      longer.push_back(item_for(early.insn));
      longer = improved(std::move(longer));
      if (stalls(longer) < least && propose(longer, std::move(early.patch))) return true;
    }
    return least < before && propose(best, editor_.patch());
  }

 private:
  struct Item {
    const ir::Instruction* insn;
    const PatchCosts::Timed* timed;
    RegSet dead{};  ///< After it, where it stood.
  };
  using Order = std::vector<Item>;

  Item item_for(const ir::Instruction& insn) const {
    return {.insn = &insn, .timed = &editor_.costs().timing_of(insn)};
  }

  /// Takes one step along the likeliest path after the run.
  void follow(Position& at) {
    const ir::Block& block = graph_[at.block];
    if (at.index < block.body.size() || (at.index < block.size() && !block.end.is_goto())) {
      trail_.push_back(item_for(block[at.index++]));
      return;
    }
    const std::optional<BlockId> next =
        editor_.costs().frequencies().taken(block.end).expected() > 0.5 ? block.end.taken : block.end.next;
    hops_ = next ? hops_ + 1 : kInsnsOfContext;
    at = {.block = next.value_or(at.block)};
  }

  bool propose(const Order& order, ir::Patch patch) {
    std::vector<ir::Instruction>& body = patch.edit(id_).body;
    std::vector<ir::Instruction> code;
    for (const Item& item : order) code.push_back(*item.insn);
    const auto start = body.begin() + static_cast<ptrdiff_t>(first_);
    body.insert(body.erase(start, body.begin() + static_cast<ptrdiff_t>(last_)), code.begin(), code.end());
    return editor_.propose(std::move(patch));
  }

  int64_t stalls(const Order& order) const {
    sim::Pipeline pipeline;
    int64_t sum = 0;
    for (const Order* part : {&lead_, &order, &trail_}) {
      for (const Item& item : *part) sum += pipeline.issue(item.timed->usage, item.timed->figures[0]).cycles;
    }
    editor_.context.work += budgets::price::kStall * (order.size() + 8);
    return sum;
  }

  Order improved(Order order) const {
    for (int64_t least = stalls(order), before = least + 1; least > 0 && least < std::exchange(before, least);) {
      for (size_t at = 0; at < order.size() && least > 0; ++at) {
        for (const int direction : {-1, 1}) slide(order, at, direction, least);
      }
    }
    return order;
  }

  void slide(Order& best, size_t at, int direction, int64_t& least) const {
    Order order = best;
    for (size_t moves = 0, next = at + direction; next < order.size() && moves < kFurthestMove;
         next += direction, ++moves) {
      // Flags that both set may be set again before anything reads them.
      if (!editor_.analyses().commute(*order[at].insn, *order[next].insn, order[at].dead & order[next].dead)) return;
      std::swap(order[std::exchange(at, next)], order[next]);
      if (const int64_t now = stalls(order); now < least) std::tie(least, best) = std::pair(now, order);
    }
  }

  Editor& editor_;
  const ir::BlockGraph& graph_;
  BlockId id_;
  const ir::Block& block_;
  size_t first_;
  size_t last_;
  Order lead_;  ///< What is likely to run before and after.
  Order trail_;
  size_t hops_ = 0;
};

}  // namespace

void hide_stalls(Editor& editor) {
  each_block(editor, [&](BlockId id) {
    for (size_t last = editor.graph()[id].body.size(); last > 0;) {
      const size_t first = plain_start(editor.graph()[id], last);
      if (first < last) StallHider(editor, id, first, last).run();
      last = first - std::min<size_t>(first, 1);
    }
  });
}

}  // namespace whittle::opt
