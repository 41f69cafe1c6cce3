#include "opt/passes/uses.hpp"

#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::opt {
namespace {

constexpr size_t kMostUses = 12;
constexpr size_t kFurthestUse = 400;
constexpr size_t kLatestSpeculable = 8;

/// The instruction with `other` at each operand that only reads `reg`, or that only writes it.
std::optional<isa::Instruction> with_register(isa::Instruction instruction, Reg reg, Reg other, bool at_writes) {
  const isa::Form& form = *instruction.form;
  const isa::Instruction old = instruction;
  for (const isa::Port& port : form.meaning().ports) {
    if (!old.uses(port) || old.register_at(port) != reg || (at_writes ? !port.after : !port.is_read)) continue;
    if (port.operand < 0 || (port.is_read && port.after) || form.has_derived_register()) return std::nullopt;
    if (!form.operands[port.operand].registers->members[other]) return std::nullopt;
    instruction.arguments[port.operand].value = other;
  }
  return instruction;
}

/// The instruction with something added to each of its numbers in turn.
std::vector<isa::Instruction> adjusted(const isa::Instruction& instruction, int64_t amount) {
  std::vector<isa::Instruction> all;
  for (size_t i = 0; i < instruction.arguments.size(); ++i) {
    const isa::Operand& operand = instruction.form->operands[i];
    using enum isa::Operand::Kind;
    if (!contains(std::array{Signed, Unsigned, Either}, operand.kind) || instruction.arguments[i].symbolic) continue;
    for (const int64_t sign : {1, -1}) {
      Bits& value = all.emplace_back(instruction).arguments[i].value;
      value = (value + static_cast<Bits>(sign * amount)) & term::ones(operand.width);
    }
  }
  return all;
}

/// Whether `effect` does what `old` does once `now` has rewritten that.
bool does_the_same(const isa::Effect& effect, const isa::Effect& old, term::Substitution& now) {
  const auto are_alike = [&](const Term& mine, const Term& theirs) { return ir::look_alike(mine, now(theirs)); };
  const auto writes_alike = [&](const auto& mine, const auto& theirs) { return are_alike(mine.second, theirs.second); };
  const auto accesses_alike = [&](const isa::Access& mine, const isa::Access& theirs) {
    return are_alike(mine.requested, theirs.requested) && are_alike(mine.value, theirs.value);
  };
  return effect.written == old.written && !old.target && std::ranges::equal(effect.writes, old.writes, writes_alike) &&
         std::ranges::equal(effect.accesses, old.accesses, accesses_alike);
}

/// The instruction that takes back what one adds to a register.
std::optional<ir::Instruction> undoing(const ir::Instruction& insn, Reg reg) {
  const Term& own = insn.instruction.form->isa->registers[reg].value;
  const auto added_by = [&](const ir::Instruction& any) {
    const auto write = std::ranges::find(any.effect->writes, reg, &std::pair<Reg, Term>::first);
    return write == any.effect->writes.end() ? own : write->second - own;
  };
  const Term added = added_by(insn);
  if (!added.is_const()) return std::nullopt;
  for (isa::Instruction& instruction : adjusted(insn.instruction, 2 * term::as_signed(added.value(), added.width()))) {
    std::optional<ir::Instruction> undo = ir::derived_from(insn, std::move(instruction));
    if (undo && added_by(*undo) == -added) return undo;
  }
  return std::nullopt;
}

/// Follows a register's value from block to block. Its parts say whether the value can still be followed.
class UseFinder {
 public:
  UseFinder(const Editor& editor, Reg reg)
      : editor_(editor), graph_(editor.graph()), liveness_(editor.analyses().liveness()), reg_(reg) {}

  std::optional<Uses> run(Position definition) {
    for (pending_.push_back({.block = definition.block, .index = definition.index + 1}); !pending_.empty();) {
      const Position at = pending_.back();
      pending_.pop_back();
      if (!scan(at) || uses_.positions.size() > kMostUses || scanned_ > kFurthestUse) return std::nullopt;
    }
    std::ranges::sort(uses_.positions);
    uses_.positions.erase(std::ranges::unique(uses_.positions).begin(), uses_.positions.end());
    return std::move(uses_);
  }

 private:
  bool scan(Position at) {
    const ir::Block& block = graph_[at.block];
    for (; at.index < block.size(); ++at.index, ++scanned_) {
      if (!liveness_.before(at)[reg_]) return true;
      const ir::Instruction& insn = block[at.index];
      const isa::Effect& effect = *insn.effect;
      if (insn.is_opaque() || (insn.is_frozen && (effect.reads[reg_] || effect.event != isa::Event::None)))
        return false;
      if (effect.reads[reg_]) uses_.positions.push_back(at);
      if (effect.written[reg_]) return true;
      const bool calls = effect.target && at.index < block.body.size();
      if (calls && editor_.context.contract.callee(analysis::call_node(insn, editor_.context.abi)).reads[reg_])
        return false;
    }
    if (liveness_.outside(block.end)[reg_] || (block.end.cases && block.end.cases->size() > kFurthestUse)) return false;
    for (const BlockId next : block.end.successors()) {
      if (!liveness_.on_entry(next)[reg_] || !seen_.insert(next).second) continue;
      uses_.has_other_definition = uses_.has_other_definition || graph_.predecessors(next).size() > 1;
      pending_.push_back({.block = next, .index = 0});
      ++scanned_;
    }
    return true;
  }

  const Editor& editor_;
  const ir::BlockGraph& graph_;
  const heuristic::Liveness& liveness_;
  Reg reg_;
  Uses uses_;
  std::set<BlockId> seen_;
  std::vector<Position> pending_;
  size_t scanned_ = 0;
};

void add_speculable(const Editor& editor, BlockId id, BlockId arm, BlockId other, std::vector<Speculable>& found) {
  const FunctionAnalyses& analyses = editor.analyses();
  if (!editor.graph().has_one_predecessor(arm) || editor.frequency(id) <= 0) return;
  const std::vector<ir::Instruction>& body = editor.graph()[arm].body;
  const double probability = editor.costs().frequencies().on_edge(id, arm) / editor.frequency(id);
  for (size_t index = 0; index < std::min(body.size(), kLatestSpeculable) && FunctionAnalyses::is_plain(body[index]);
       ++index) {
    const ir::Instruction& insn = body[index];
    const auto commutes = [&](const ir::Instruction& earlier) { return analyses.commute(earlier, insn); };
    if (!analyses.is_pure(insn) || !std::ranges::all_of(std::span(body).first(index), commutes)) continue;
    Speculable early{.insn = insn, .probability = probability, .patch = editor.patch()};
    const std::vector<Reg> spoilt = isa::members(insn.effect->written & analyses.liveness().on_entry(other));
    if (!spoilt.empty()) {
      const std::optional<ir::Instruction> undo = spoilt.size() == 1 ? undoing(insn, spoilt[0]) : std::nullopt;
      if (!undo || probability <= 0.5 || !early.patch.insert_on_edge(id, other, std::array{*undo})) continue;
      early.probability -= 1 - probability;
    }
    early.patch.erase({.block = arm, .index = index});
    found.push_back(std::move(early));
  }
}

}  // namespace

std::optional<Reg> sole_result(const Editor& editor, Position at) {
  const ir::Instruction& insn = editor.graph()[at];
  if (!editor.analyses().is_pure(insn)) return std::nullopt;
  const RegSet live = editor.analyses().liveness().after(at) & insn.effect->written;
  return live.count() == 1 ? std::optional(isa::members(live)[0]) : std::nullopt;
}

std::optional<Uses> uses_of(const Editor& editor, Position at, Reg reg) { return UseFinder(editor, reg).run(at); }

std::optional<ir::Instruction> reading(const ir::Instruction& insn, Reg reg, Reg other, Bits distance) {
  std::optional<isa::Instruction> instruction = with_register(insn.instruction, reg, other, false);
  if (!instruction ||
      (insn.effect->target && term::mentions(insn.effect->target, instruction->form->isa->registers[reg].value)))
    return std::nullopt;
  if (distance == 0) return ir::derived_from(insn, std::move(*instruction));
  const isa::Isa& isa = *instruction->form->isa;
  const Term& source = isa.registers[other].value;
  term::Substitution now;
  now.set(isa.registers[reg].value, source + term::like(source, distance));
  for (isa::Instruction& candidate : adjusted(*instruction, term::as_signed(distance, source.width()))) {
    std::optional<ir::Instruction> made = ir::derived_from(insn, std::move(candidate));
    if (made && does_the_same(*made->effect, *insn.effect, now)) return made;
  }
  return std::nullopt;
}

std::optional<ir::Instruction> writing(const ir::Instruction& insn, Reg reg, Reg other) {
  std::optional<isa::Instruction> instruction = with_register(insn.instruction, reg, other, true);
  return instruction ? ir::derived_from(insn, std::move(*instruction)) : std::nullopt;
}

std::vector<Speculable> speculable_after(const Editor& editor, BlockId id) {
  const ir::Terminator& end = editor.graph()[id].end;
  std::vector<Speculable> found;
  if (!end.is_fork() || !end.taken || !end.next) return found;
  add_speculable(editor, id, *end.next, *end.taken, found);
  add_speculable(editor, id, *end.taken, *end.next, found);
  std::ranges::stable_sort(found, std::greater(), &Speculable::probability);
  return found;
}

}  // namespace whittle::opt
