#include "ir/patch.hpp"

namespace whittle::ir {
namespace {

/// Makes a goto of a branch that is never taken, such as one on whether a register differs from itself.
void fold_if_never_taken(Terminator& end) {
  if (end.jump && end.taken && end.next && !end.jump->effect->target) end = Terminator::to(*end.next);
}

}  // namespace

const PlacedBlock& Patch::placed(BlockId id) const {
  const auto own = drafts_.find(id);
  return own == drafts_.end() ? graph_->placed(id) : own->second.placed;
}

const Block& Patch::operator[](BlockId id) const { return *placed(id).block; }

Patch::Draft& Patch::draft(BlockId id) { return drafts_.try_emplace(id, Draft{.placed = placed(id)}).first->second; }

Block& Patch::edit(BlockId id) {
  Draft& own = draft(id);
  if (!own.own) own.placed.block = own.own = std::make_shared<Block>(*own.placed.block);
  return *own.own;
}

void Patch::replace(Position at, Instruction insn) {
  Block& block = edit(at.block);
  if (at.index < block.body.size()) {
    block.body[at.index] = std::move(insn);
  } else {
    block.end.jump = std::move(insn);
  }
}

void Patch::erase(Position at) {
  if (at.index >= edit(at.block).body.size()) throw std::logic_error("a patch erases a terminator");
  draft(at.block).erased.push_back(at.index);
}

void Patch::redirect(BlockId from, BlockId old_target, BlockId target) {
  Terminator& end = edit(from).end;
  if (end.next == old_target) end.next = target;
  if (end.taken == old_target) end.taken = target;
}

void Patch::link(BlockId above, std::optional<BlockId> below) {
  draft(above).placed.below = below;
  if (below) draft(*below).placed.above = above;
}

BlockId Patch::add_below(BlockId above, Block block) {
  const auto id = static_cast<BlockId>(id_count_++);
  Draft& made = drafts_[id];
  made.is_placed_anew = true;
  made.placed.block = made.own = std::make_shared<Block>(std::move(block));
  link(id, below(above));
  link(above, id);
  return id;
}

void Patch::move_below(BlockId above, BlockId first, BlockId last) {
  std::vector<BlockId> moved;
  for (std::optional<BlockId> id = first; moved.empty() || moved.back() != last; id = below(*id)) {
    if (!id || id == above) return;
    moved.push_back(*id);
  }
  for (const BlockId id : moved) draft(id).is_placed_anew = true;
  link(this->above(first).value_or(kEntry), below(last));
  link(last, below(above));
  link(above, first);
}

BlockId Patch::split(Position at) {
  Block& head = edit(at.block);
  const auto start = head.body.begin() + static_cast<ptrdiff_t>(at.index);
  const BlockId tail = add_below(at.block, {.body = {start, head.body.end()}, .end = std::move(head.end)});
  head.body.erase(start, head.body.end());
  head.end = Terminator::to(tail);
  return tail;
}

bool Patch::insert_on_edge(BlockId from, BlockId to, std::span<const Instruction> code) {
  const Terminator& end = (*this)[from].end;
  if (end.is_goto()) {
    std::ranges::copy(code, std::back_inserter(edit(from).body));
    return true;
  }
  if (end.is_frozen() || (end.next != to && end.taken != to)) return false;
  // Right above its successor, the new block needs no jump of its own.
  BlockId above = from;
  if (graph_->has_one_predecessor(to) && graph_->predecessors(to)[0] == from) above = this->above(to).value_or(from);
  const BlockId between = add_below(above, {.body = {code.begin(), code.end()}, .end = Terminator::to(to)});
  redirect(from, to, between);
  return true;
}

void Patch::copy_terminator(BlockId from, BlockId to) {
  Terminator end = (*this)[from].end;
  // Layout takes the instruction for a slot only from a block that nothing else leads to.
  const auto own_copy = [&](std::optional<BlockId>& successor) {
    if (!successor || (*this)[*successor].body.empty()) return;
    const bool is_bare = (*this)[*successor].body.size() == 1 && (*this)[*successor].end.is_goto();
    if (!is_bare) split({.block = *successor, .index = 1});
    const Block& first = (*this)[*successor];
    successor = add_below(to, {.body = first.body, .end = first.end});
  };
  if (end.slot == Terminator::SlotSource::Both) own_copy(end.next);
  if (end.slot != Terminator::SlotSource::Body) own_copy(end.taken);
  edit(to).end = std::move(end);
}

void Patch::end_with(BlockId id, Terminator end, std::optional<Instruction> slot) {
  if (slot && end.jump && (!slot->is_idle() || slot->is_frozen)) {
    const bool is_annulled = !end.jump->effect->skips_slot.is_zero();
    const bool is_independent = !is_annulled && is_independent_of(*end.jump, *slot);
    const auto onto_edge = [&](std::optional<BlockId>& to) {
      if (to) to = add_below(id, {.body = {*slot}, .end = Terminator::to(*to)});
    };
    slot->was_in_slot = true;
    if (!is_independent && end.taken && end.next) {
      end.slot = is_annulled ? Terminator::SlotSource::Taken : Terminator::SlotSource::Both;
      if (!is_annulled) onto_edge(end.next);
      onto_edge(end.taken);
    } else {
      // No order of the two says what the machine does. Frozen, they come out of layout as they went in.
      if (!is_independent) slot->is_frozen = end.jump->is_frozen = true;
      edit(id).body.push_back(*std::move(slot));
    }
  }
  edit(id).end = std::move(end);
}

std::vector<std::pair<BlockId, Change::Entry>> Patch::finish() && {
  std::vector<std::pair<BlockId, Change::Entry>> blocks;
  for (auto& [id, own] : drafts_) {
    std::ranges::sort(own.erased, std::greater());
    for (const size_t index : own.erased) own.own->body.erase(own.own->body.begin() + static_cast<ptrdiff_t>(index));
    if (own.own) fold_if_never_taken(own.own->end);
    blocks.emplace_back(
        id, Change::Entry{.before = {}, .after = std::move(own.placed), .is_placed_anew = own.is_placed_anew});
  }
  return blocks;
}

bool is_independent_of(const Instruction& jump, const Instruction& slot) {
  const isa::Effect& first = *jump.effect;
  const isa::Effect& second = *slot.effect;
  return ((first.reads & second.written) | (first.written & (second.reads | second.written))).none();
}

}  // namespace whittle::ir
