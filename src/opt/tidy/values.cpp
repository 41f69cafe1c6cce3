// Values that are not needed, or are at hand already.

#include "opt/tidy/passes.hpp"
#include "opt/tidy/readers.hpp"
#include "term/random.hpp"

namespace whittle::opt {

namespace {

/// The instructions that only compute, and that may go.
std::vector<size_t> pure_insns(const Survey& survey) {
  std::vector<size_t> insns;
  for (const size_t node : survey.cfg.order()) {
    const size_t insn = survey.end_of(node) - 1;
    if (survey.can_edit(node) && survey.is_pure(insn)) insns.push_back(insn);
  }
  return insns;
}

class Reuser {
 public:
  Reuser(const Survey& survey, size_t insn)
      : survey_(survey), isa_(*survey.function.isa), insn_(insn), known_(survey.values[insn]) {}

  std::optional<Edit> run() const {
    std::vector<std::pair<Reg, Term>> needed = known_.writes;
    std::erase_if(needed, [&](const auto& write) { return has(write.first, write.first, write.second); });
    if (needed.empty())
      return known_.writes.empty() ? std::nullopt : std::optional(edit_of(survey_, insn_, std::nullopt));
    const ir::Instruction& own = survey_[insn_];
    if (needed.size() != 1 || copied_by(own)) return std::nullopt;
    const auto& [to, value] = needed[0];
    for (size_t index = 0; index < isa_.registers.size(); ++index) {
      const auto from = static_cast<Reg>(index);
      if (isa_.registers[from].file != isa_.registers[to].file || isa_.registers[from].is_wired ||
          !has(from, to, value))
        continue;
      const std::optional<isa::Instruction> copy = survey_.site.phrases.copy(to, from, survey_.live_after(insn_));
      const bool is_cheap = value.is_const() && !own.effect->touches_memory();
      if (copy && copy->bytes() + (is_cheap ? 1 : 0) <= own.bytes())
        return edit_of(survey_, insn_, ir::Instruction(*copy, 0));
    }
    return std::nullopt;
  }

 private:
  /// Whether `from` has the bits that are needed of what the instruction writes to `to`.
  bool has(Reg from, Reg to, const Term& value) const {
    const Bits mask = survey_.demands().after(insn_)[to] & term::ones(value.width());
    if (mask == 0 || known_.before.are_equal(known_.before.registers[from], value)) return true;
    const isa::Effect& effect = *survey_[insn_].effect;
    return effect.reads[from] && !effect.touches_memory() && value.width() > 1 && passes_on(from, to, mask);
  }

  /// Tries the instruction alone, on inputs that have the known bits.
  bool passes_on(Reg from, Reg to, Bits mask) const {
    constexpr int kTrials = 64;
    const Term& result = std::ranges::find(survey_[insn_].effect->writes, to, &std::pair<Reg, Term>::first)->second;
    term::Random random(0);
    for (int trial = 0; trial < kTrials; ++trial) {
      term::TermMap<Bits> inputs;
      const auto value_of = [&](const Term& variable) {
        const std::optional<Reg> reg = isa_.register_of(variable);
        const term::Facts& facts = (reg ? known_.before.registers[*reg] : variable).facts();
        const Bits any = trial % 2 == 0 ? random.next() : random.edgy(variable.width(), {});
        return inputs.try_emplace(variable, (any & ~facts.zeros) | facts.ones).first->second;
      };
      if (((term::evaluate(result, value_of) ^ value_of(isa_.registers[from].value)) & mask) != 0) return false;
    }
    return true;
  }

  const Survey& survey_;
  const isa::Isa& isa_;
  size_t insn_;
  const heuristic::Values::Known& known_;
};

/// A value as something and a constant.
std::pair<Term, Bits> split_sum(const Term& value) {
  if (value.is_const()) return {Term(), value.value()};
  return value.is(term::Op::Add) && value[1].is_const() ? std::pair(value[0], value[1].value())
                                                        : std::pair(value, Bits{0});
}

/// The cheapest way for a reader to do without `reg`, which is left with `stale` if that is given.
std::optional<ir::Instruction> without(const Survey& survey, size_t reader, Reg reg, const Term& stale) {
  const isa::Isa& isa = *survey.function.isa;
  const heuristic::Values::State& state = survey.values[reader].before;
  const auto [base, offset] = split_sum(state.registers[reg]);
  std::optional<ir::Instruction> best;
  for (size_t other = 0; other < state.registers.size(); ++other) {
    const Term& value = other == reg ? stale : state.registers[other];
    if (!value || isa.registers[other].file != isa.registers[reg].file) continue;
    const auto [their_base, their_offset] = split_sum(base ? value : state.settled(value));
    if (their_base != base) continue;
    const Bits distance = (offset - their_offset) & term::ones(value.width());
    std::optional<ir::Instruction> insn = reading(survey[reader], reg, static_cast<Reg>(other), distance);
    if (insn && (!best || std::pair(insn->bytes(), distance != 0) <= std::pair(best->bytes(), false)))
      best = std::move(insn);
  }
  return best;
}

}  // namespace

Changes reuse_values(const Survey& survey) {
  Changes changes;
  for (const size_t insn : pure_insns(survey)) {
    if (std::optional<Edit> edit = Reuser(survey, insn).run()) changes.push_back({std::move(*edit)});
  }
  return changes;
}

Changes bypass_values(const Survey& survey) {
  Changes changes;
  for (const size_t insn : pure_insns(survey)) {
    const std::optional<std::pair<Reg, Term>> result = sole_result(survey, insn);
    if (!result || survey.function.isa->flags[result->first]) continue;
    const std::optional<Readers> readers = readers_of(survey, insn, result->first);
    if (!readers) continue;
    const Term stale = readers->has_other_source ? Term() : survey.values[insn].before.registers[result->first];
    Change change{edit_of(survey, insn, std::nullopt)};
    for (const size_t reader : readers->insns) {
      std::optional<ir::Instruction> repaired =
          reader == insn ? std::nullopt : without(survey, reader, result->first, stale);
      if (!repaired) break;
      change.push_back(edit_of(survey, reader, std::move(repaired)));
    }
    if (change.size() > readers->insns.size()) changes.push_back(std::move(change));
  }
  return changes;
}

}  // namespace whittle::opt
