// Conditions that take the long way: through a register, or through a second compare.

#include "opt/tidy/passes.hpp"

namespace whittle::opt {

namespace {

constexpr size_t kLongestCondition = 12;

bool sets_flags(const Survey& survey, size_t insn) {
  return (survey[insn].effect->written & survey.function.isa->flags).any();
}

/// The last instruction from `first` on that sets flags before `end`.
std::optional<size_t> last_setter(const Survey& survey, size_t first, size_t end) {
  for (size_t insn = end; insn-- > first;) {
    if (sets_flags(survey, insn)) return insn;
  }
  return std::nullopt;
}

/// A branch on a truth that two compares have left in a register, as two branches on the compares themselves.
class ShortCircuit {
 public:
  ShortCircuit(const Survey& survey, size_t fork)
      : survey_(survey), isa_(*survey.function.isa), fork_(fork), flags_(isa::members(isa_.flags)) {}

  std::optional<Edit> run() {
    const size_t start = std::max(survey_.plain_start(fork_), fork_ - std::min(fork_, kLongestCondition));
    const std::optional<size_t> retest = last_setter(survey_, start, fork_);
    const std::optional<size_t> second = last_setter(survey_, start, retest.value_or(0));
    if (!retest || !second || (survey_.liveness.after(fork_) & survey_[*retest].effect->written).any())
      return std::nullopt;
    first_ = last_setter(survey_, start, *second).value_or(start - 1) + 1;
    second_ = *second;
    const Term jumps = in_terms_of_compares();
    if (!jumps) return std::nullopt;
    for (const isa::Form* form : survey_[fork_].instruction.form->always().predicated) {
      const Term test = isa::effect_of({.form = form, .arguments = survey_[fork_].instruction.arguments}).predicate;
      for (const bool is_taken : {false, true}) {
        if (std::optional<Edit> edit = split(jumps, test, is_taken)) return edit;
      }
    }
    return std::nullopt;
  }

 private:
  /// When the branch jumps, by the flags before the second compare and by those after it, which have their own names.
  Term in_terms_of_compares() {
    heuristic::Values::State state = survey_.values[first_].before;
    for (const Reg flag : flags_)
      early_.push_back(state.registers[flag] = term::variable("@early " + isa_.registers[flag].name, 1));
    for (size_t insn = first_; insn < fork_; ++insn) {
      survey_.values.run(insn, state);
      for (const Reg flag : isa::members(insn == second_ ? isa_.flags : RegSet()))
        state.registers[flag] = isa_.registers[flag].value;
    }
    return survey_.values.run(fork_, state).jumps;
  }

  /// If the branch goes one way whenever `test` holds before the second compare, and else by that compare alone.
  std::optional<Edit> split(const Term& jumps, const Term& test, bool is_taken) const {
    Term rest;
    for (Bits bits = 0; bits < Bits{1} << flags_.size(); ++bits) {
      const auto bit_of = [&](const Term& flag) {
        return bits >> (std::ranges::find(flags_, isa_.register_of(flag)) - flags_.begin());
      };
      term::Substitution settle;
      for (size_t i = 0; i < early_.size(); ++i) settle.set(early_[i], term::truth((bits >> i & 1) != 0));
      const Term left = settle(jumps);
      const bool holds = term::evaluate(test, bit_of) != 0;
      if (holds ? left != term::truth(is_taken) : rest && left != rest) return std::nullopt;
      if (!holds) rest = left;
    }
    return rest && !rest.is_const() ? edit_for(test, is_taken, rest) : std::nullopt;
  }

  std::optional<Edit> edit_for(const Term& test, bool is_taken, const Term& rest) const {
    const InstrInfo& phrases = survey_.site.phrases;
    const ir::Instruction always(survey_[fork_].unconditional(), survey_[fork_].statement);
    ir::Instruction jump = phrases.jump().value_or(always);
    jump.statement = always.statement;
    std::optional<ir::Instruction> early = phrases.predicated(is_taken ? always : jump, test);
    std::optional<ir::Instruction> late = phrases.predicated(always, rest);
    std::optional<Lines> code = work_besides_compare();
    if (!early || !late || !code) return std::nullopt;
    // The two share the chance of the way that both may go.
    const double chance = is_taken ? survey_.frequencies.taken(fork_) : 1 - survey_.frequencies.taken(fork_);
    early->probability = chance / 2;
    late->probability = is_taken ? chance / (2 - chance) : 1 - (chance / (2 - chance));
    const std::optional<size_t> target = survey_.cfg[fork_].target;
    append(*code, {{.insn = *early, .target = is_taken ? target : fork_ + 1},
                   {.insn = survey_[second_]},
                   {.insn = *late, .target = target}});
    return Edit{.first = first_, .last = fork_ + 1, .code = std::move(*code)};
  }

  /// The instructions that matter to others, if they can all run before the second compare.
  std::optional<Lines> work_besides_compare() const {
    Lines code;
    RegSet live = survey_.liveness.after(fork_) | (survey_[fork_].effect->reads & ~isa_.flags);
    for (size_t insn = fork_; insn-- > first_;) {
      const isa::Effect& effect = *survey_[insn].effect;
      const bool is_needed = !survey_.is_pure(insn) || (effect.written & live & ~isa_.flags).any();
      if (is_needed && insn >= second_ && (sets_flags(survey_, insn) || !survey_.commute(second_, insn)))
        return std::nullopt;
      if (!is_needed && insn != second_) continue;
      live = (insn == second_ ? live : live & ~effect.written) | effect.reads;
      if (insn != second_) code.insert(code.begin(), {.insn = survey_[insn]});
    }
    return code;
  }

  const Survey& survey_;
  const isa::Isa& isa_;
  size_t fork_;
  std::vector<Reg> flags_;
  std::vector<Term> early_;
  size_t first_ = 0;
  size_t second_ = 0;
};

/// An instruction under one predicate, and the same under the opposite one, as one that always runs.
std::optional<Change> join_opposites(const Survey& survey, size_t insn) {
  const ir::Instruction& own = survey[insn];
  for (size_t other = insn + 1; other < std::min(survey.plain_end(insn), insn + kLongestCondition); ++other) {
    const Term& predicate = survey[other].effect->predicate;
    const bool is_opposite = predicate && look_alike(predicate, ~own.effect->predicate);
    if (is_opposite && survey[other].unconditional() == own.unconditional())
      return Change{edit_of(survey, insn, std::nullopt),
                    edit_of(survey, other, derived_from(own, own.unconditional()))};
    if (sets_flags(survey, other) || (!is_opposite && !survey.commute(insn, other))) break;
  }
  return std::nullopt;
}

/// An instruction that sets the flags which a later compare would, in place of both.
std::optional<Change> fuse_compare(const Survey& survey, size_t compare) {
  const isa::Isa& isa = *survey.function.isa;
  const isa::Effect& effect = *survey[compare].effect;
  const RegSet needed = survey.live_after(compare) & isa.flags;
  for (size_t insn = compare; insn-- > survey.plain_start(compare);) {
    const isa::Effect& maker = *survey[insn].effect;
    if ((maker.written & effect.reads & ~isa.flags).none()) {
      if (((maker.reads | maker.written) & isa.flags).any()) break;
      continue;
    }
    const std::optional<ir::Instruction> setter = survey.site.phrases.setting_flags(survey[insn]);
    term::Substitution after;
    for (const auto& [reg, value] : maker.writes) after.set(isa.registers[reg].value, value);
    const auto is_given = [&](const std::pair<Reg, Term>& write) {
      const auto theirs = std::ranges::find(setter->effect->writes, write.first, &std::pair<Reg, Term>::first);
      return !needed[write.first] ||
             (theirs != setter->effect->writes.end() && look_alike(theirs->second, after(write.second)));
    };
    if (!setter || !std::ranges::all_of(effect.writes, is_given)) break;
    return Change{edit_of(survey, insn, setter), edit_of(survey, compare, std::nullopt)};
  }
  return std::nullopt;
}

}  // namespace

Changes shorten_conditions(const Survey& survey) {
  Changes changes;
  for (const size_t node : survey.cfg.order()) {
    const isa::Effect& effect = *survey[node].effect;
    std::optional<Change> change;
    if (survey.is_plain(node) && effect.predicate) {
      change = join_opposites(survey, node);
    } else if (survey.is_plain(node) && survey.is_pure(node) && (effect.written & ~survey.function.isa->flags).none()) {
      change = fuse_compare(survey, node);
    } else if (survey.can_edit(node) && effect.predicate && effect.target && survey.cfg[node].size == 1 &&
               !survey[node].link()) {
      if (std::optional<Edit> edit = ShortCircuit(survey, node).run()) change = Change{std::move(*edit)};
    }
    if (change) changes.push_back(std::move(*change));
  }
  return changes;
}

}  // namespace whittle::opt
