#include "opt/tidy/readers.hpp"

#include "support/text.hpp"

namespace whittle::opt {

namespace {

constexpr size_t kMostReaders = 12;
constexpr size_t kFurthestReader = 400;
constexpr size_t kLatestEarly = 8;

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
  const auto are_alike = [&](const Term& mine, const Term& theirs) { return look_alike(mine, now(theirs)); };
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
    std::optional<ir::Instruction> undo = derived_from(insn, std::move(instruction));
    if (undo && added_by(*undo) == -added) return undo;
  }
  return std::nullopt;
}

/// Follows a register's value from node to node. Its parts say whether the value can still be followed.
class ReaderFinder {
 public:
  ReaderFinder(const Survey& survey, Reg reg) : survey_(survey), reg_(reg) {}

  std::optional<Readers> run(size_t insn) {
    if (!leave(survey_.node_of(insn).value_or(insn))) return std::nullopt;
    while (!pending_.empty()) {
      const size_t node = pending_.back();
      pending_.pop_back();
      if (!enter(node) || readers_.insns.size() > kMostReaders || seen_.size() > kFurthestReader) return std::nullopt;
    }
    return std::move(readers_);
  }

 private:
  bool enter(size_t node) {
    if (node == survey_.size() || survey_[node].is_opaque()) return false;
    readers_.has_other_source = readers_.has_other_source || survey_.predecessors(node).size() > 1;
    for (size_t at = node; at < survey_.end_of(node); ++at) {
      const isa::Effect& effect = *survey_[at].effect;
      if (effect.reads[reg_] && !survey_.can_edit(node)) return false;
      if (effect.reads[reg_]) readers_.insns.push_back(at);
      if (effect.written[reg_] && (at == node || survey_[node].effect->skips_slot.is_zero())) return true;
    }
    return leave(node);
  }

  bool leave(size_t node) {
    const analysis::Node& own = survey_.cfg[node];
    const bool calls = own.transfer == analysis::Transfer::Call;
    if (own.transfer != analysis::Transfer::Branch && survey_.liveness.when_taken(node)[reg_] &&
        (!calls || survey_.site.contract.callee(own).reads[reg_]))
      return false;
    if (calls && !survey_.liveness.after(node)[reg_]) return true;
    for (const size_t next : own.successors()) {
      if (survey_.liveness.before(next)[reg_] && seen_.insert(next).second) pending_.push_back(next);
    }
    return true;
  }

  const Survey& survey_;
  Reg reg_;
  Readers readers_;
  std::set<size_t> seen_;
  std::vector<size_t> pending_;
};

void add_early_insns(const Survey& survey, size_t fork, bool is_taken, std::vector<Early>& found) {
  const size_t target = survey.cfg[fork].target.value_or(0);
  const size_t first = is_taken ? target : survey.end_of(fork);
  const size_t other = is_taken ? survey.end_of(fork) : target;
  if (survey.predecessors(first).size() != 1) return;
  const double chance = is_taken ? survey.frequencies.taken(fork) : 1 - survey.frequencies.taken(fork);
  for (size_t insn = first; insn < std::min(survey.plain_end(first), first + kLatestEarly); ++insn) {
    bool slides = survey.is_pure(insn);
    for (size_t earlier = first; earlier < insn && slides; ++earlier) slides = survey.commute(earlier, insn);
    if (!slides) continue;
    Early early{.insn = insn, .chance = chance, .edits = {edit_of(survey, insn, std::nullopt)}};
    const std::vector<Reg> spoilt = isa::members(survey[insn].effect->written & survey.liveness.before(other));
    if (!spoilt.empty()) {
      const std::optional<ir::Instruction> undo = spoilt.size() == 1 ? undoing(survey[insn], spoilt[0]) : std::nullopt;
      if (!undo || !put_on_way(survey, fork, other, {{.insn = *undo}}, early.edits)) continue;
      early.chance -= 1 - chance;
    }
    if (early.chance > 0) found.push_back(std::move(early));
  }
}

}  // namespace

std::optional<std::pair<Reg, Term>> sole_result(const Survey& survey, size_t insn) {
  const RegSet live = survey.live_after(insn) & survey[insn].effect->written;
  if (live.count() != 1 || !survey.is_pure(insn)) return std::nullopt;
  for (const auto& write : survey.values[insn].writes) {
    if (live[write.first]) return write;
  }
  return std::nullopt;
}

std::optional<Readers> readers_of(const Survey& survey, size_t insn, Reg reg) {
  return ReaderFinder(survey, reg).run(insn);
}

std::optional<ir::Instruction> reading(const ir::Instruction& insn, Reg reg, Reg other, Bits distance) {
  std::optional<isa::Instruction> instruction = with_register(insn.instruction, reg, other, false);
  if (!instruction ||
      (insn.effect->target && term::mentions(insn.effect->target, instruction->form->isa->registers[reg].value)))
    return std::nullopt;
  if (distance == 0) return derived_from(insn, std::move(*instruction));
  const isa::Isa& isa = *instruction->form->isa;
  const Term& source = isa.registers[other].value;
  term::Substitution now;
  now.set(isa.registers[reg].value, source + term::like(source, distance));
  for (isa::Instruction& candidate : adjusted(*instruction, term::as_signed(distance, source.width()))) {
    std::optional<ir::Instruction> made = derived_from(insn, std::move(candidate));
    if (made && does_the_same(*made->effect, *insn.effect, now)) return made;
  }
  return std::nullopt;
}

std::optional<ir::Instruction> writing(const ir::Instruction& insn, Reg reg, Reg other) {
  std::optional<isa::Instruction> instruction = with_register(insn.instruction, reg, other, true);
  return instruction ? derived_from(insn, std::move(*instruction)) : std::nullopt;
}

std::vector<Early> early_insns(const Survey& survey, size_t fork) {
  std::vector<Early> found;
  for (const bool is_taken : {false, true}) add_early_insns(survey, fork, is_taken, found);
  std::ranges::stable_sort(found, std::greater(), &Early::chance);
  return found;
}

}  // namespace whittle::opt
