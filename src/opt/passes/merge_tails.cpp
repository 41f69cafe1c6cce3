// merge-tails, or cross-jumping: where two blocks end alike and go to the same place, one jumps into the other.

#include "opt/passes/motion.hpp"
#include "opt/passes/passes.hpp"

namespace whittle::opt {
namespace {

constexpr size_t kMostPartners = 12;

/// What two blocks must share for their ends to be merged: the jump, unless it is a goto, and the successors. The entry
/// stands for a successor that is missing.
using Ending = std::tuple<isa::Instruction, BlockId, BlockId>;

std::optional<Ending> ending_of(const Editor& editor, BlockId id) {
  const ir::BlockGraph& graph = editor.graph();
  const ir::Terminator& end = graph[id].end;
  if (id == ir::kEntry || end.is_frozen() || end.landing || end.slot != ir::Terminator::SlotSource::Body ||
      end.is(ir::Terminator::Kind::RunsOff) || (graph[id].body.empty() && (end.is_goto() || !end.jump)))
    return std::nullopt;
  const auto destination = [&](std::optional<BlockId> to) { return to ? destination_of(graph, *to) : ir::kEntry; };
  isa::Instruction jump = end.jump && !end.is_goto() ? end.jump->instruction : isa::Instruction();
  if (end.taken) {
    // Two labels may name one block.
    for (isa::Argument& argument : jump.arguments) argument = argument.symbolic ? isa::Argument() : argument;
  }
  return Ending(std::move(jump), destination(end.taken), destination(end.next));
}

class TailMerger {
 public:
  explicit TailMerger(Editor& editor) : editor_(editor), graph_(editor.graph()) {}

  void run() {
    absl::flat_hash_map<Ending, size_t> numbers;
    std::vector<std::vector<BlockId>> groups;
    for (const BlockId id : graph_.in_order()) {
      const std::optional<Ending> ending =
          editor_.analyses().flow().is_reached(id) ? ending_of(editor_, id) : std::nullopt;
      if (!ending) continue;
      const size_t number = numbers.try_emplace(*ending, groups.size()).first->second;
      groups.resize(numbers.size());
      groups[number].push_back(id);
    }
    std::vector<Pair> pairs;
    for (const std::vector<BlockId>& group : groups) add_pairs(group, pairs);
    std::ranges::stable_sort(pairs, std::greater(), &Pair::bytes);
    for (const Pair& pair : pairs) {
      if (!editor_.is_spent() && !merged_.contains(pair.guest) && !tails_.contains(pair.guest))
        merge(pair.guest, pair.host);
    }
  }

 private:
  /// The guest would jump into the host, with which it has so many bytes in common.
  struct Pair {
    BlockId guest;
    BlockId host;
    unsigned bytes;
  };

  std::vector<Position> tail_of(BlockId id) const {
    std::vector<Position> tail;
    for (size_t index = graph_[id].body.size(); index > 0 && !graph_[id][index - 1].is_frozen; --index)
      tail.push_back({.block = id, .index = index - 1});
    std::ranges::reverse(tail);
    return tail;
  }

  /// The positions in the two blocks of what they have in common, from the last to the first.
  std::vector<std::pair<Position, Position>> common_to(BlockId guest, BlockId host) const {
    CommonEnds ends(editor_, tail_of(guest), tail_of(host));
    editor_.context.work += budgets::price::kPass * 2;
    std::vector<std::pair<Position, Position>> common;
    while (const auto twins = ends.take()) common.push_back(*twins);
    return common;
  }

  void add_pairs(const std::vector<BlockId>& group, std::vector<Pair>& pairs) const {
    for (size_t i = 0; i < group.size(); ++i) {
      const ir::Block& guest = graph_[group[i]];
      for (size_t k = i - std::min(i, kMostPartners); k < std::min(group.size(), i + kMostPartners); ++k) {
        if (k == i) continue;
        const auto common = common_to(group[i], group[k]);
        unsigned bytes = guest.end.jump && !guest.end.is_goto() ? guest.end.jump->bytes() : 0;
        for (const auto& [ours, theirs] : common) bytes += graph_[ours].bytes();
        // A jump in place of a lone return saves nothing.
        const bool may_gain = !common.empty() || (guest.body.empty() && bytes > 0);
        const bool needs_new_jump = guest.end.is_goto() && editor_.layout().fall_through(group[i]);
        if (may_gain && (!needs_new_jump || common.size() == guest.body.size()))
          pairs.push_back({.guest = group[i], .host = group[k], .bytes = bytes});
      }
    }
  }

  void merge(BlockId guest, BlockId host) {
    for (auto tail = tails_.find(host); tail != tails_.end() && tail->second != host; tail = tails_.find(host))
      host = tail->second;
    if (!graph_.contains(guest) || !graph_.contains(host) || merged_.contains(host) ||
        ending_of(editor_, guest) != ending_of(editor_, host))
      return;
    const auto common = common_to(guest, host);
    // If nothing is left of the guest, its predecessors need not come by, as far as they reach.
    const auto can_redirect = [&](BlockId from) {
      return from != guest && from != host && !graph_[from].end.is_frozen();
    };
    const bool may_bypass =
        common.size() == graph_[guest].body.size() && std::ranges::all_of(graph_.predecessors(guest), can_redirect);
    if (!may_bypass || !propose(guest, host, common, true)) propose(guest, host, common, false);
  }

  bool propose(BlockId guest, BlockId host, std::span<const std::pair<Position, Position>> common, bool bypasses) {
    ir::Patch patch = editor_.patch();
    BlockId tail = host;
    if (common.size() < graph_[host].body.size()) {
      ir::Block shared{.end = graph_[host].end};
      for (const auto& [ours, theirs] : std::views::reverse(common)) {
        shared.body.push_back(graph_[theirs]);
        patch.erase(theirs);
      }
      tail = patch.add_below(host, std::move(shared));
      patch.edit(host).end = ir::Terminator::to(tail);
    }
    for (const auto& [ours, theirs] : common) patch.erase(ours);
    patch.edit(guest).end = ir::Terminator::to(tail);
    for (const BlockId from : bypasses ? graph_.predecessors(guest) : std::span<const BlockId>())
      patch.redirect(from, guest, tail);
    if (!editor_.propose(std::move(patch))) return false;
    merged_.insert(guest);
    tails_[host] = tail;
    return true;
  }

  Editor& editor_;
  const ir::BlockGraph& graph_;
  std::set<BlockId> merged_;          ///< The guests so far.
  std::map<BlockId, BlockId> tails_;  ///< For each host so far, the block that now has its end.
};

}  // namespace

void merge_tails(Editor& editor) { TailMerger(editor).run(); }

}  // namespace whittle::opt
