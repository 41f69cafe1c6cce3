#include "verify/lockstep/frame.hpp"

#include <ranges>
#include <utility>

namespace whittle::verify::lockstep {

Frame::Frame(const Program& program, std::shared_ptr<const analysis::FramePrivacy> privacy, const Frame* original)
    : abi_(&program.contract->target->abi), word_(program.isa->word / 8), privacy_(std::move(privacy)) {
  scan(program);
  cut(program, original);
}

void Frame::scan(const Program& program) {
  footprint_.written = program.written;
  footprint_.has_variable_depth = program.stack.has_variable_depth;
  for (const Position at : program.order) {
    const MicroOp& op = program.ops[at];
    if (op.kind == MicroOp::Kind::Stack && op.depth) footprint_.depths.insert(*op.depth);
    if (op.offset) note_access(program, at);
    if (op.kind == MicroOp::Kind::Exit) program.check_exit(op, op.depth.value_or(0));
  }
}

void Frame::note_access(const Program& program, Position at) {
  const MicroOp& op = program.ops[at];
  const Compiled::Access& access = *op.access;
  const int64_t first = op.offset.value_or(0);
  // No interrupt comes between the stores of a push and its move of the stack pointer.
  Position after = at;
  while (program.ops[after].kind == MicroOp::Kind::Access) after = program.ops[after].next[0];
  const std::optional<int64_t> later =
      access.is_store && program.ops[after].next.size() == 1 ? program.ops[program.ops[after].next[0]].depth : 0;
  for (int64_t offset = first; offset < first + access.bytes; ++offset) {
    const int64_t depth = program.stack.depth_at(offset);
    if (op.depth && depth > std::max(*op.depth, later.value_or(0)))
      throw Unsupported("it reaches beyond the stack pointer");
    if (depth > 0 && std::cmp_less_equal(depth, abi_->save_area)) footprint_.save_area.insert(depth);
  }
  footprint_.has_misaligned_slot = footprint_.has_misaligned_slot || op.is_misaligned;
}

void Frame::cut(const Program& program, const Frame* original) {
  std::set<int64_t> bounds;
  std::set<int64_t> bytes;
  const auto cover = [&](int64_t first, unsigned count) {
    bounds.insert({first, first + count});
    for (int64_t offset = first; offset < first + count; ++offset) bytes.insert(offset);
  };
  for (const Cell& cell : original == nullptr ? std::span<const Cell>() : original->cells_)
    cover(cell.offset, cell.bytes);
  std::vector<Position> accesses;
  std::set<std::pair<int64_t, unsigned>> seen;
  for (const Position at : program.order) {
    const std::optional<int64_t>& first = program.ops[at].offset;
    if (!first) continue;
    const unsigned count = program.ops[at].access->bytes;
    const auto inside = static_cast<unsigned>(std::ranges::count_if(
        std::views::iota(*first, *first + count), [&](int64_t offset) { return privacy_->is_private(offset); }));
    if (inside == 0) continue;
    if (inside != count) throw Unsupported("an access straddles the edge of its frame");
    if (seen.emplace(*first, count).second) cover(*first, count);
    accesses.push_back(at);
  }
  for (const int64_t offset : bytes) {
    if (!bounds.contains(offset) && offset % word_ != 0) {
      ++cells_.back().bytes;
      continue;
    }
    cells_.push_back({.offset = offset,
                      .bytes = 1,
                      .depth = program.stack.depth_at(offset),
                      .is_stored = privacy_->is_stored(offset),
                      .is_hidden = privacy_->is_hidden_from_callees(offset, program.stack),
                      .is_save = privacy_->is_ordinary_save(offset, program.stack)});
  }
  spans_.resize(program.ops.size());
  for (const Position at : accesses)
    spans_[at] = span(program.ops[at].offset.value_or(0), program.ops[at].access->bytes);
}

Frame::Span Frame::span(int64_t offset, unsigned bytes) const {
  const auto index_of = [&](int64_t bound) {
    return static_cast<size_t>(std::ranges::lower_bound(cells_, bound, {}, &Cell::offset) - cells_.begin());
  };
  return {index_of(offset), index_of(offset + bytes)};
}

bool Frame::shows(const Cell& cell, const MicroOp& op, const ObservableEvent& event) {
  if (!cell.is_stored || cell.depth > op.depth.value_or(cell.depth)) return false;
  if (op.kind == MicroOp::Kind::Call) return event.sees_whole_frame || (cell.depth > 0 && !cell.is_hidden);
  return event.exit != Exit::Trap && (cell.depth > 0 || op.exit_kind == analysis::ExitKind::Other);
}

bool Frame::yields(const Cell& cell, const MicroOp& op, const ObservableEvent& event) const {
  if (event.sees_whole_frame) return !cell.is_save;
  return (op.depth && cell.depth > *op.depth - abi_->home_area) || (cell.depth > 0 && !cell.is_hidden);
}

}  // namespace whittle::verify::lockstep
