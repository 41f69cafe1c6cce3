#include "verify/lockstep/frame.hpp"

#include <ranges>
#include <utility>

namespace whittle::verify::lockstep {
namespace {

/// A compiler may also store a callee-saved register for a variable that was never set. But then it either does not
/// write the register, or has saved it elsewhere too.
isa::RegSet saved_registers(const Program& program, const StackTrace& trace) {
  const isa::Abi& abi = program.contract->target->abi;
  isa::RegSet saved = (abi.saved & program.written).set(abi.link);
  std::map<isa::Reg, std::optional<int64_t>> slots;
  for (const StackTrace::Note& note : trace.notes) {
    if (note.stored && slots.emplace(*note.stored, note.offset).first->second != note.offset) saved.reset(*note.stored);
  }
  return saved;
}

}  // namespace

Frame::Frame(const Program& program, const StackTrace& trace, bool is_volatile)
    : abi_(&program.contract->target->abi),
      word_(program.isa->word / 8),
      is_shared_(is_volatile || trace.escapes || program.has_unknown_instruction) {
  survey(program, trace);
  if (is_shared_) {
    claim_saves(program, trace);
  } else {
    claim_home_area(program, trace);
  }
  cut(program, trace, *this);
}

Frame::Frame(const Program& program, const StackTrace& trace, const Frame& original)
    : abi_(original.abi_),
      word_(original.word_),
      is_shared_(original.is_shared_),
      others_(original.others_),
      locals_(original.locals_) {
  survey(program, trace);
  cut(program, trace, original);
}

void Frame::survey(const Program& program, const StackTrace& trace) {
  const bool calls = std::ranges::any_of(program.ops, [](const Op& op) { return op.kind == Op::Kind::Call; });
  const isa::RegSet saved = saved_registers(program, trace);
  depths_.insert(0);
  for (const Position at : program.order) {
    const Op& op = program.ops[at];
    const StackTrace::Note& note = trace.notes[at];
    has_variable_depth_ = has_variable_depth_ || !note.depth;
    if (op.kind == Op::Kind::Stack && note.depth) depths_.insert(*note.depth);
    if (note.offset) note_access(program, trace, at, saved);
    // A profiler's hook does, and then every slot would be taken for another.
    if (op.kind == Op::Kind::Exit && program.meetings[op.meeting].is_indirect && note.depth.value_or(0) > 0 && calls)
      throw Unsupported("it leaves with stack still in use, so a callee may have moved the stack pointer");
  }
}

void Frame::note_access(const Program& program, const StackTrace& trace, Position at, const isa::RegSet& saved) {
  const Compiled::Access& access = *program.ops[at].access;
  const StackTrace::Note& note = trace.notes[at];
  const int64_t first = note.offset.value_or(0);
  // No interrupt comes between the stores of a push and its move of the stack pointer.
  Position after = at;
  while (program.ops[after].kind == Op::Kind::Access) after = program.ops[after].next[0];
  const std::optional<int64_t> later =
      access.is_store && program.ops[after].next.size() == 1 ? trace.notes[program.ops[after].next[0]].depth : 0;
  const bool is_saved = note.stored && note.stores_all && saved[*note.stored];
  for (int64_t offset = first; offset < first + access.bytes; ++offset) {
    const int64_t depth = depth_at(offset);
    if (note.depth && depth > std::max(*note.depth, later.value_or(0)))
      throw Unsupported("it reaches beyond the stack pointer");
    if (depth > 0 && std::cmp_less_equal(depth, abi_->save_area)) save_area_.insert(depth);
    Use& use = uses_[offset];
    use.is_loaded = use.is_loaded || !access.is_store;
    use.is_saved = use.is_saved || is_saved;
    use.is_overwritten = use.is_overwritten || (access.is_store && !is_saved);
  }
  has_misaligned_slot_ = has_misaligned_slot_ ||
                         (std::has_single_bit(access.bytes) && first % std::min<int64_t>(access.bytes, word_) != 0);
}

/// Code that saves registers for others to look at, as a handler does, has no private slots at all.
void Frame::claim_saves(const Program& program, const StackTrace& trace) {
  const auto is_save = [&](int64_t offset) { return use_of(offset).is_save(); };
  const isa::RegSet usual = (abi_->saved | abi_->all_arguments() | abi_->reserved).set(abi_->link);
  const auto saves_scratch = [&](const StackTrace::Note& note) { return note.stored && !usual[*note.stored]; };
  const auto leaves = [](const Meeting& meeting) { return meeting.exit == Exit::Leave; };
  if (std::ranges::any_of(trace.passed, is_save) || std::ranges::any_of(trace.notes, saves_scratch) ||
      std::ranges::any_of(program.meetings, leaves))
    return;
  for (const auto& [offset, use] : uses_) {
    if (use.is_save() && depth_at(offset) > 0) others_.insert(offset);
  }
}

/// A word of the home area is private if the function keeps in it the argument that it is meant for.
void Frame::claim_home_area(const Program& program, const StackTrace& trace) {
  for (const Position at : program.order) {
    const StackTrace::Note& note = trace.notes[at];
    if (!note.offset || !note.stored || depth_at(*note.offset) > 0 || -depth_at(*note.offset) >= abi_->home_area)
      continue;
    const auto number = static_cast<size_t>(-depth_at(*note.offset) / word_);
    if (number >= abi_->arguments.size() || abi_->arguments[number] != *note.stored ||
        !uses_.at(*note.offset).is_loaded)
      continue;
    for (int64_t i = 0; i < word_; ++i) others_.insert((*note.offset & -word_) + i);
  }
}

void Frame::cut(const Program& program, const StackTrace& trace, const Frame& original) {
  std::set<int64_t> bounds;
  std::set<int64_t> bytes;
  const auto cover = [&](int64_t first, unsigned count) {
    bounds.insert({first, first + count});
    for (int64_t offset = first; offset < first + count; ++offset) bytes.insert(offset);
  };
  for (const Cell& cell : original.cells_) cover(cell.offset, cell.bytes);
  std::vector<Position> accesses;
  std::set<std::pair<int64_t, unsigned>> seen;
  for (const Position at : program.order) {
    const std::optional<int64_t>& first = trace.notes[at].offset;
    if (!first) continue;
    const unsigned count = program.ops[at].access->bytes;
    const auto inside = static_cast<unsigned>(std::ranges::count_if(
        std::views::iota(*first, *first + count), [&](int64_t offset) { return is_private(offset); }));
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
    const Use theirs = original.use_of(offset);
    const bool is_stored = theirs.is_saved || theirs.is_overwritten;
    cells_.push_back({.offset = offset,
                      .bytes = 1,
                      .depth = depth_at(offset),
                      .is_save = use_of(offset).is_save(),
                      .is_stored = is_stored,
                      .is_variable = is_stored && !theirs.is_save()});
  }
  spans_.resize(program.ops.size());
  for (const Position at : accesses)
    spans_[at] = span(trace.notes[at].offset.value_or(0), program.ops[at].access->bytes);
}

Frame::Span Frame::span(int64_t offset, unsigned bytes) const {
  const auto index_of = [&](int64_t bound) {
    return static_cast<size_t>(std::ranges::lower_bound(cells_, bound, {}, &Cell::offset) - cells_.begin());
  };
  return {index_of(offset), index_of(offset + bytes)};
}

bool Frame::is_outgoing(int64_t depth, std::optional<int64_t> in_use) const {
  if (!in_use) return depth > 0;
  const auto locals = locals_.find(*in_use);
  return depth > std::min(locals == locals_.end() ? 0 : locals->second, *in_use - abi_->home_area);
}

int64_t Frame::first_loaded_past_gap(int64_t in_use) const {
  int64_t unwritten = 0;
  for (int64_t depth = in_use - abi_->home_area; depth > 0; --depth) {
    const auto use = uses_.find(abi_->stack_grows_up ? depth - 1 : -depth);
    if (unwritten < word_) unwritten = use == uses_.end() ? unwritten + 1 : 0;
    if (unwritten >= word_ && use != uses_.end() && use->second.is_loaded) return depth;
  }
  return 0;
}

bool Frame::shows(const Cell& cell, const Op& op, const Meeting& meeting, const StackTrace::Note& note) const {
  if (!cell.is_stored || cell.depth > note.depth.value_or(cell.depth)) return false;
  if (op.kind == Op::Kind::Call)
    return meeting.sees_whole_frame || (cell.is_variable && cell.depth > 0 && is_outgoing(cell.depth, note.depth));
  return meeting.exit != Exit::Trap && (cell.depth > 0 || note.way == StackTrace::Way::Other);
}

bool Frame::yields(const Cell& cell, const Meeting& meeting, const StackTrace::Note& note) const {
  const bool is_safe = cell.is_save && !cell.is_variable;
  if (meeting.sees_whole_frame) return !is_safe;
  return (note.depth && cell.depth > *note.depth - abi_->home_area) ||
         (!is_safe && is_outgoing(cell.depth, note.depth));
}

std::string Frame::objection(const Frame& original) const {
  const auto is_bad = [&](int64_t depth) {
    return !original.depths_.contains(depth) && (depth < *original.depths_.begin() || depth % abi_->stack_granule != 0);
  };
  if (std::ranges::any_of(depths_, is_bad)) return "it leaves the stack pointer misaligned, or in its caller's frame";
  if (has_variable_depth_ && !original.has_variable_depth_) return "its stack pointer is not constant";
  if (has_misaligned_slot_ && !original.has_misaligned_slot_) return "it adds a misaligned access";
  const bool drops_frame = *original.depths_.rbegin() > 0 && *depths_.rbegin() == 0;
  if (abi_->save_area > 0 && (drops_frame || !std::ranges::includes(original.save_area_, save_area_)))
    return "it takes stack that a window may be spilled to";
  return "";
}

}  // namespace whittle::verify::lockstep
