// reorder-blocks: moves blocks to where control falls into them, or to where a shorter branch reaches them. A chain is
// a run of blocks that fall into one another.

#include "opt/passes/motion.hpp"
#include "opt/passes/passes.hpp"
#include "support/text.hpp"

namespace whittle::opt {
namespace {

constexpr size_t kLongestMovedChain = 48;

class Reorderer {
 public:
  explicit Reorderer(Editor& editor) : editor_(editor), graph_(editor.graph()), layout_(editor.layout()) {}

  void visit(BlockId id) {
    const ir::Terminator& end = graph_[id].end;
    if (id == ir::kEntry || end.is_frozen() || end.landing) return;
    const std::optional<BlockId> follower = layout_.fall_through(id);
    for (const std::optional<BlockId> to : {end.next, end.taken}) {
      if (!follower && to && !layout_.lends_first(id) && close_up(id, *to)) return;
    }
    if (!end.is_fork() || !follower) return;
    const BlockId target = (end.next == follower ? end.taken : end.next).value_or(id);
    const bool is_mostly_taken = editor_.costs().frequencies().on_edge(id, target) > editor_.frequency(id) / 2;
    if (editor_.context.has_profile && is_mostly_taken && pull(id, target)) return;
    if (editor_.context.goal != sim::Goal::Speed) bring_near(id, *follower, target);
  }

 private:
  using Chain = std::vector<BlockId>;

  /// The blocks from `first` to the end of its chain. It is empty if they are many, or one may not move.
  Chain chain_from(BlockId first) const {
    Chain chain;
    std::optional<BlockId> awaited = first;
    for (std::optional<BlockId> id = first; id && (awaited || layout_.is_absorbed(*id)); id = graph_.below(*id)) {
      if (id == ir::kEntry || !is_movable(graph_[*id]) || chain.size() == kLongestMovedChain) return {};
      chain.push_back(*id);
      if (id == awaited) awaited = layout_.fall_through(*id);
    }
    return chain;
  }

  bool starts_chain(BlockId id) const { return !layout_.falls_from(id); }

  /// The last block of those that stand for one in memory.
  BlockId bottom_of(BlockId id) const {
    for (std::optional<BlockId> below = graph_.below(id); below && layout_.is_absorbed(*below);
         below = graph_.below(id))
      id = *below;
    return id;
  }

  bool pull(BlockId id, BlockId target) {
    const Chain chain = chain_from(target);
    if (chain.empty() || contains(chain, id)) return false;
    ir::Patch patch = editor_.patch();
    patch.move_below(bottom_of(id), chain.front(), chain.back());
    return editor_.propose(std::move(patch));
  }

  /// Brings a jump and its target together.
  bool close_up(BlockId id, BlockId target) {
    const Chain chain = chain_from(target);
    const std::optional<BlockId> fork = layout_.falls_from(target);
    if (!fork) return contains(chain, id) ? rotate(chain, id) : pull(id, target);
    // The branch that falls into the target may as well fall into its other successor.
    const std::optional<BlockId> other = other_successor(*fork, target);
    const Chain others = other && starts_chain(*other) ? chain_from(*other) : Chain();
    if (others.empty() || contains(others, *fork))
      return !contains(chain, id) && editor_.frequency(id) > editor_.frequency(*fork) && pull(id, target);
    ir::Patch patch = editor_.patch();
    patch.move_below(bottom_of(*fork), others.front(), others.back());
    if (!contains(others, id)) {
      if (chain.empty() || contains(chain, id)) return false;
      patch.move_below(bottom_of(id), chain.front(), chain.back());
    }
    return editor_.propose(std::move(patch));
  }

  std::optional<BlockId> other_successor(BlockId fork, BlockId one) const {
    const ir::Terminator& end = graph_[fork].end;
    if (!end.is_fork()) return std::nullopt;
    return end.next == one ? end.taken : end.next;
  }

  /// A chain that ends by jumping to its own start can end with any branch that leaves it instead.
  bool rotate(const Chain& chain, BlockId last) {
    for (const BlockId fork : chain) {
      const std::optional<BlockId> rest = layout_.fall_through(fork);
      const std::optional<BlockId> exit = rest ? other_successor(fork, *rest) : std::nullopt;
      if (fork == last || !exit || contains(chain, *exit) || !starts_chain(*exit)) continue;
      ir::Patch patch = editor_.patch();
      patch.move_below(chain.back(), chain.front(), bottom_of(fork));
      if (const Chain after = chain_from(*exit); !after.empty())
        patch.move_below(bottom_of(fork), after.front(), after.back());
      if (editor_.propose(std::move(patch))) return true;
    }
    return false;
  }

  /// Moves the target of a branch that is long, or that goes around a jump, to a gap beside the branch's chain.
  void bring_near(BlockId fork, BlockId follower, BlockId target) {
    const bool goes_around = graph_[follower].body.empty() && graph_[follower].end.is_goto() &&
                             graph_.has_one_predecessor(follower) && graph_.below(follower) == target;
    const BlockId to = goes_around ? graph_[follower].end.next.value_or(target) : target;
    if ((!goes_around && !is_long(fork)) || !starts_chain(to)) return;
    const Chain chain = chain_from(to);
    if (chain.empty() || contains(chain, fork)) return;
    const Chain rest = chain_from(goes_around ? target : follower);
    std::optional<BlockId> first = fork;
    for (size_t count = 0; first && !starts_chain(*first); ++count)
      first = count < kLongestMovedChain ? layout_.falls_from(*first) : std::nullopt;
    for (const std::optional<BlockId> gap :
         {rest.empty() ? std::nullopt : std::optional(rest.back()), first ? graph_.above(*first) : first}) {
      if (!gap || contains(chain, *gap) || graph_.below(*gap) == to) continue;
      ir::Patch patch = editor_.patch();
      patch.move_below(*gap, chain.front(), chain.back());
      if (goes_around) patch.redirect(fork, follower, to);
      if (editor_.propose(std::move(patch))) return;
    }
  }

  /// Whether a branch would be shorter if its target were nearer.
  bool is_long(BlockId fork) const {
    const isa::Isa& isa = editor_.context.isa;
    if (!isa.has_short_forms() && !isa.linker_relaxes) return false;
    for (ir::LaidOutBlock::Line& line : layout_.of(fork).lines) {
      if (!line.target || line.insn.effect->jumps.is_const()) continue;
      constexpr Bits kSomewhere = 0x100000;
      ir::fit_to_label(line.insn, kSomewhere,
                       kSomewhere + static_cast<Bits>(editor_.costs().distance(fork, *line.target)));
      return line.insn.is_far ||
             (line.insn.instruction.short_form == nullptr && isa::short_form_of(line.insn.instruction) != nullptr);
    }
    return false;
  }

  Editor& editor_;
  const ir::BlockGraph& graph_;
  const ir::Layout& layout_;
};

}  // namespace

void reorder_blocks(Editor& editor) {
  Reorderer reorderer(editor);
  each_block(editor, [&](BlockId id) { reorderer.visit(id); });
}

}  // namespace whittle::opt
