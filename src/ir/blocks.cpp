#include "ir/blocks.hpp"

#include "ir/patch.hpp"

namespace whittle::ir {

FlowGraph<BlockId>::Edges Terminator::successors() const {
  FlowGraph<BlockId>::Edges list;
  if (taken) list.push_back(*taken);
  if (cases) list.insert(list.end(), cases->begin(), cases->end());
  if (landing) list.push_back(*landing);
  if (next) list.push_back(*next);
  return list;
}

BlockGraph::BlockGraph(const Function& function)
    : function_(std::make_shared<Function>(function.without_code())),
      first_statement_(function.insns.empty() ? 0 : function.insns[0].statement) {
  put(kEntry, {.block = std::make_shared<Block>(Block{.is_named = true})});
}

std::vector<BlockId> BlockGraph::in_order() const {
  std::vector<BlockId> ids;
  for (std::optional<BlockId> id = kEntry; id; id = below(*id)) ids.push_back(*id);
  return ids;
}

FlowGraph<BlockId> BlockGraph::flow() const {
  return {id_count(), [&](BlockId id) { return (*this)[id].end.successors(); }};
}

void BlockGraph::put(BlockId id, PlacedBlock placed) {
  const auto make_room = [&](BlockId any) {
    blocks_.resize(std::max(blocks_.size(), index_of(any) + 1));
    predecessors_.resize(blocks_.size());
  };
  make_room(id);
  const PlacedBlock old = std::exchange(blocks_[index_of(id)], std::move(placed));
  if (old.block == blocks_[index_of(id)].block) return;
  const auto edges_of = [](const PlacedBlock& any) {
    return any.block ? any.block->end.successors() : FlowGraph<BlockId>::Edges();
  };
  const auto before = edges_of(old);
  const auto after = edges_of(blocks_[index_of(id)]);
  if (before == after) return;
  for (const BlockId to : before) {
    auto& list = predecessors_[index_of(to)];
    list.erase(std::ranges::lower_bound(list, id));
  }
  for (const BlockId to : after) {
    make_room(to);
    auto& list = predecessors_[index_of(to)];
    list.insert(std::ranges::lower_bound(list, id), id);
  }
}

void BlockGraph::record(BlockId id, PlacedBlock placed, Change& change) {
  const PlacedBlock before = index_of(id) < blocks_.size() ? blocks_[index_of(id)] : PlacedBlock();
  change.entries.try_emplace(id, Change::Entry{.before = before, .after = {}}).first->second.after = placed;
  put(id, std::move(placed));
}

Change BlockGraph::apply(Patch patch) {
  Change change;
  std::vector<BlockId> suspects;  // The blocks that may have lost their last predecessor.
  const auto suspect_successors = [&](BlockId id) {
    if (contains(id) && !(*this)[id].end.cases)
      std::ranges::copy((*this)[id].end.successors(), back_inserter(suspects));
  };
  for (auto& [id, entry] : std::move(patch).finish()) {
    if (!contains(id) || placed(id).block != entry.after.block) suspect_successors(id);
    suspects.push_back(id);
    record(id, std::move(entry.after), change);
    change.entries[id].is_placed_anew = entry.is_placed_anew;
  }
  while (!suspects.empty()) {
    const BlockId id = suspects.back();
    suspects.pop_back();
    if (!contains(id) || (*this)[id].is_named || !predecessors(id).empty()) continue;
    suspect_successors(id);
    const PlacedBlock gone = placed(id);
    record(id, {}, change);
    if (gone.above)
      record(*gone.above, {.block = placed(*gone.above).block, .above = above(*gone.above), .below = gone.below},
             change);
    if (gone.below)
      record(*gone.below, {.block = placed(*gone.below).block, .above = gone.above, .below = below(*gone.below)},
             change);
  }
  return change;
}

void BlockGraph::undo(const Change& change) {
  for (const auto& [id, entry] : change.entries) put(id, entry.before);
}

void BlockGraph::restore(const Change& change) {
  for (const auto& [id, entry] : change.entries) put(id, entry.after);
}

bool BlockGraph::redo(const Change& change) {
  for (const auto& [id, entry] : change.entries) {
    if (placed(id) != entry.before) return false;
  }
  restore(change);
  // Another change that is no longer there may have made a block that this one jumps to, or removed an edge to one that
  // this one removes.
  const auto is_sound = [&](BlockId id) {
    const auto exists = [&](BlockId other) { return contains(other); };
    return contains(id) ? std::ranges::all_of((*this)[id].end.successors(), exists) : predecessors(id).empty();
  };
  if (std::ranges::all_of(change.entries, [&](const auto& entry) { return is_sound(entry.first); })) return true;
  undo(change);
  return false;
}

}  // namespace whittle::ir
