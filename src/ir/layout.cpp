#include "ir/layout.hpp"

#include "ir/patch.hpp"
#include "ir/prefixes.hpp"
#include "support/error.hpp"

namespace whittle::ir {
namespace {

using Kind = Terminator::Kind;
using SlotSource = Terminator::SlotSource;
using When = LaidOutBlock::When;

/// How far back an instruction for a delay slot is sought.
constexpr size_t kFurthestFiller = 12;
/// How many empty blocks in a row control may fall through.
constexpr int kMostEmptyBlocks = 8;

/// Whether an instruction may move past a later one. Accesses keep their order, and their side of any move of the stack
/// pointer.
bool can_sink_past(const Instruction& insn, const Instruction& later, Reg stack_pointer) {
  const auto is_ordered = [&](const isa::Effect& any) { return any.touches_memory() || any.written[stack_pointer]; };
  return is_independent_of(insn, later) && !(is_ordered(*insn.effect) && is_ordered(*later.effect)) &&
         !later.effect->transfers() && !later.is_frozen;
}

/// Gives each jump of a function the label of its target, and makes new labels where blocks have none.
class Labeller {
 public:
  explicit Labeller(Function& function) : function_(function) {}

  void place(BlockId id, const Block& block) {
    places_[id] = {.index = function_.insns.size(), .block = &block};
    for (const std::string& label : block.labels) function_.labels[label] = function_.insns.size();
  }

  void aim(size_t jump, BlockId target) {
    Instruction& insn = function_.insns[jump];
    Place& place = places_[target];
    const auto own = function_.labels.find(isa::symbol_name(insn.effect->target).value_or(""));
    if (insn.is_frozen || (own != function_.labels.end() && own->second == place.index)) return;
    // Where a numbered label such as `1:` can be named from depends on the others of its number.
    const auto can_be_named = [](const std::string& label) { return is_local_label(label) && !contains(label, '^'); };
    const auto label = std::ranges::find_if(place.block->labels, can_be_named);
    if (label == place.block->labels.end() && place.new_label.empty())
      place.new_label = function_.add_label(place.index);
    function_.aim(jump, label == place.block->labels.end() ? place.new_label : *label);
  }

 private:
  struct Place {
    size_t index = 0;
    const Block* block = nullptr;
    std::string new_label{};
  };

  Function& function_;
  PerBlock<Place> places_;
};

}  // namespace

class Layout::Writer {
 public:
  Writer(const Layout& layout, BlockId id) : layout_(layout), graph_(layout.graph_), info_(layout.info_), id_(id) {}

  LaidOutBlock run() {
    const Block& block = graph_[id_];
    if (layout_.is_absorbed(id_)) return {};
    result_.lines.reserve(block.body.size() + 2);
    for (size_t index = layout_.lends_first(id_) ? 1 : 0; index < block.body.size(); ++index)
      add({.insn = layout_.shortest({.block = id_, .index = index})});
    const Terminator& end = block.end;
    result_.has_wasted_slot = false;
    if (end.is(Kind::Goto)) {
      go_to(end.next, When::Always);
    } else if (end.jump && end.taken && end.next) {
      add_branch(*end.jump, *end.taken, *end.next);
    } else if (end.jump) {
      add({.insn = *end.jump, .target = end.taken});
      go_to(end.next, When::NotTaken);
    }
    if (graph_.function().isa->has_prefixes())
      add_prefixes(result_.lines, [](const LaidOutBlock::Line& line) -> const Instruction& { return line.insn; });
    return std::move(result_);
  }

 private:
  void add_branch(const Instruction& jump, BlockId taken, BlockId next) {
    const SlotSource source = layout_.slot_source(id_);
    std::optional<Instruction> branch = info_.annulling(jump, source == SlotSource::Taken);
    if (!branch) throw Unsupported("a branch has no form that runs its delay slot");
    if (source != SlotSource::Body) {
      const BlockId target = layout_.is_absorbed(taken) ? graph_[taken].end.next.value_or(taken) : taken;
      result_.lines.push_back({.insn = *std::move(branch), .target = target});
      result_.lines.push_back(
          {.insn = graph_[taken].body[0], .when = source == SlotSource::Taken ? When::Taken : When::Always});
      result_.has_wasted_slot = source == SlotSource::Taken;
    } else {
      if (std::optional<Instruction> inverse = layout_.inverse_branch(id_)) {
        branch = std::move(inverse);
        std::swap(taken, next);
        result_.is_inverted = true;
      }
      add({.insn = *std::move(branch), .target = taken});
    }
    go_to(next, When::NotTaken);
  }

  void go_to(std::optional<BlockId> target, When when) {
    if (!target || layout_.falls_into(id_, *target)) return;
    const Terminator& end = graph_[id_].end;
    std::optional<Instruction> jump = end.is(Kind::Goto) && end.jump ? end.jump : info_.jump();
    if (!jump) throw Unsupported("its machine has no plain jump");
    if (!end.is(Kind::Goto) || !end.jump) jump->statement = nearest_statement(*target);
    add({.insn = *std::move(jump), .target = target, .when = when});
  }

  /// A new jump takes the source line of the code before it, or else of its target.
  size_t nearest_statement(BlockId target) const {
    if (!result_.lines.empty()) return result_.lines.back().insn.statement;
    return graph_[target].size() > 0 ? graph_[target][0].statement : graph_.first_statement();
  }

  void add(LaidOutBlock::Line line) {
    if (!line.insn.effect->has_slot) {
      result_.lines.push_back(std::move(line));
      return;
    }
    std::optional<Instruction> filler = line.when == When::Always ? take_filler(line.insn) : std::nullopt;
    if (!filler) {
      filler = info_.nop();
      filler->statement = line.insn.statement;
      result_.has_wasted_slot = true;
    }
    const When when = line.when;
    result_.lines.push_back(std::move(line));
    result_.lines.push_back({.insn = *std::move(filler), .when = when});
    first_movable_ = result_.lines.size();
  }

  /// Removes the last instruction so far that can sink into the delay slot of `jump`.
  std::optional<Instruction> take_filler(const Instruction& jump) {
    std::vector<LaidOutBlock::Line>& lines = result_.lines;
    const size_t first = std::max(first_movable_, lines.size() - std::min(lines.size(), kFurthestFiller));
    for (size_t at = lines.size(); at-- > first;) {
      const Instruction& insn = lines[at].insn;
      const auto later = lines.begin() + static_cast<ptrdiff_t>(at) + 1;
      const auto can_pass = [&](const LaidOutBlock::Line& other) {
        return can_sink_past(insn, other.insn, info_.stack_pointer());
      };
      const bool sinks = insn.is_frozen || jump.is_frozen
                             ? insn.is_frozen && jump.is_frozen && insn.was_in_slot && later == lines.end()
                             : (insn.was_in_slot || fits_slot(insn)) && is_independent_of(jump, insn) &&
                                   std::all_of(later, lines.end(), can_pass);
      if (!sinks) continue;
      Instruction filler = std::move(lines[at].insn);
      lines.erase(later - 1);
      return filler;
    }
    return std::nullopt;
  }

  const Layout& layout_;
  const BlockGraph& graph_;
  const InstrInfo& info_;
  BlockId id_;
  LaidOutBlock result_;
  size_t first_movable_ = 0;  ///< The line after the last delay slot.
};

Instruction Layout::shortest(Position at) const {
  Instruction insn = graph_[at];
  if (insn.is_frozen || !info_.has_short_flag_twins()) return insn;
  if (insn.instruction.is_long && !insn.instruction.has_symbol()) {
    insn.instruction.is_long = false;
    insn.instruction = isa::shortened(std::move(insn.instruction));
    insn.instruction.is_long = insn.instruction.short_form == nullptr;
  }
  if (const auto& twin = info_.short_twin(insn.instruction); twin && !are_live_(at, twin->flags)) {
    insn.instruction = twin->insn.instruction;
    insn.effect = twin->insn.effect;
  }
  return insn;
}

LaidOutBlock Layout::of(BlockId id) const { return Writer(*this, id).run(); }

Function Layout::function() const {
  Function function = graph_.function();
  Labeller labeller(function);
  std::vector<std::pair<size_t, BlockId>> jumps;
  for (const BlockId id : graph_.in_order()) {
    labeller.place(id, graph_[id]);
    for (LaidOutBlock::Line& line : of(id).lines) {
      if (line.target) jumps.emplace_back(function.insns.size(), *line.target);
      function.insns.push_back(std::move(line.insn));
    }
  }
  for (const auto& [jump, target] : jumps) labeller.aim(jump, target);
  function.relax();
  return function;
}

unsigned Layout::rough_bytes(BlockId id) const {
  const Block& block = graph_[id];
  unsigned bytes = block.end.jump && !block.end.is(Kind::Goto) ? block.end.jump->bytes() : 0;
  for (const Instruction& insn : block.body) {
    const auto& twin = info_.short_twin(insn.instruction);
    bytes += twin ? twin->insn.bytes() : insn.bytes();
  }
  const std::optional<Instruction>& jump = block.end.is(Kind::Goto) && block.end.jump ? block.end.jump : info_.jump();
  return bytes + (jump && block.end.next && !is_absorbed(id) && !fall_through(id) ? jump->bytes() : 0);
}

/// The terminator's own, unless a change has made that impossible.
SlotSource Layout::slot_source(BlockId id) const {
  const Terminator& end = graph_[id].end;
  if (end.slot == SlotSource::Body || !end.jump || !end.taken || !end.next) return SlotSource::Body;
  const auto can_lend = [&](BlockId successor) {
    const std::vector<Instruction>& body = graph_[successor].body;
    return successor != id && graph_.has_one_predecessor(successor) && !body.empty() &&
           (body[0].was_in_slot || fits_slot(body[0]));
  };
  const bool is_possible =
      can_lend(*end.taken) &&
      (end.slot == SlotSource::Taken
           ? info_.annulling(*end.jump, true).has_value()
           : can_lend(*end.next) && graph_[*end.taken].body[0].instruction == graph_[*end.next].body[0].instruction);
  return is_possible ? end.slot : SlotSource::Body;
}

std::optional<Instruction> Layout::inverse_branch(BlockId id) const {
  const Terminator& end = graph_[id].end;
  if (!end.jump || !end.taken || !end.next || end.jump->is_frozen || falls_into(id, *end.next)) return std::nullopt;
  if (!falls_into(id, *end.taken) && end.jump->probability.value_or(1) >= 0.5) return std::nullopt;
  if (slot_source(id) != SlotSource::Body) return std::nullopt;
  const std::optional<Instruction> branch = info_.annulling(*end.jump, false);
  std::optional<Instruction> inverse = branch ? info_.inverse(*branch) : std::nullopt;
  return inverse && inverse->effect->target ? inverse : std::nullopt;
}

bool Layout::lends_first(BlockId id) const {
  if (!graph_.has_one_predecessor(id)) return false;
  const BlockId from = graph_.predecessors(id)[0];
  const SlotSource source = slot_source(from);
  return source == SlotSource::Both || (source == SlotSource::Taken && graph_[from].end.taken == id);
}

bool Layout::is_absorbed(BlockId id) const {
  const Block& block = graph_[id];
  return block.body.size() == 1 && block.end.is_goto() && lends_first(id) &&
         graph_[graph_.predecessors(id)[0]].end.taken == id;
}

bool Layout::is_empty(BlockId id) const {
  const Block& block = graph_[id];
  if (block.body.size() > 1 || !block.end.is(Kind::Goto) || (block.body.size() == 1 && !lends_first(id))) return false;
  return is_absorbed(id) || falls_into(id, block.end.next.value_or(id));
}

bool Layout::falls_into(BlockId from, BlockId to) const {
  // An empty block that control passes on the way must itself lead there, or to one that comes first.
  absl::InlinedVector<BlockId, 2> awaited;
  std::optional<BlockId> id = graph_.below(from);
  for (int passed = 0; id && passed <= kMostEmptyBlocks; ++passed, id = graph_.below(*id)) {
    awaited.erase(std::ranges::remove(awaited, *id).begin(), awaited.end());
    if (id == to) return awaited.empty();
    if (is_absorbed(*id)) continue;
    const Block& block = graph_[*id];
    if (block.body.size() > 1 || !block.end.is(Kind::Goto) || (block.body.size() == 1 && !lends_first(*id))) break;
    awaited.push_back(block.end.next.value_or(*id));
  }
  return false;
}

std::optional<BlockId> Layout::fall_through(BlockId id) const {
  const Terminator& end = graph_[id].end;
  if (is_absorbed(id)) return std::nullopt;
  if (end.next && falls_into(id, *end.next)) return end.next;
  const bool may_invert = end.is_fork() && slot_source(id) == SlotSource::Body;
  return may_invert && end.taken && falls_into(id, *end.taken) ? end.taken : std::nullopt;
}

std::optional<BlockId> Layout::falls_from(BlockId id) const {
  std::optional<BlockId> above = graph_.above(id);
  while (above && is_absorbed(*above)) above = graph_.above(*above);
  return above && fall_through(*above) == id ? above : std::nullopt;
}

bool fits_slot(const Instruction& insn) {
  return !insn.effect->transfers() && !insn.is_idle() && !insn.is_frozen && !insn.instruction.form->is_pseudo() &&
         !insn.share;
}

}  // namespace whittle::ir
