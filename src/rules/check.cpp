#include "rules/check.hpp"

#include "isa/syntax.hpp"
#include "rules/binding.hpp"
#include "rules/encoding.hpp"
#include "rules/notation.hpp"
#include "rules/trace.hpp"
#include "store/digest.hpp"
#include "support/budgets.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"
#include "verify/trial.hpp"

namespace whittle::rules {
namespace {

using verify::Verdict;
using Registers = std::vector<Reg>;

/// Enumerates the ways in which the variables may alias one another or a fixed register. All other registers behave
/// alike, so one stands for them all.
class Aliasings {
 public:
  Aliasings(const Rule& rule, const isa::Abi& abi) : rule_(rule), preferred_(abi.scratch) {
    const RegSet fixed = fixed_registers(rule);
    std::ranges::copy(isa::members(abi.saved), std::back_inserter(preferred_));
    std::ranges::copy(isa::members(rule.isa->writable()), std::back_inserter(preferred_));
    for (const Reg reg : isa::members(fixed)) groups_.push_back(RegSet().set(reg));
    others_ = ~fixed;
  }

  /// The first case has all variables distinct. It stops when `visit` returns false.
  bool each(const std::function<bool(const Registers&)>& visit) {
    if (group_of_.size() == rule_.variables.size()) return visit(chosen());
    const Variable& next = rule_.variables[group_of_.size()];
    groups_.push_back(others_);
    bool goes_on = join(groups_.size() - 1, next, visit);
    groups_.pop_back();
    for (size_t group = groups_.size(); group-- > 0 && goes_on && !next.is_scratch;) goes_on = join(group, next, visit);
    return goes_on;
  }

 private:
  bool join(size_t group, const Variable& variable, const std::function<bool(const Registers&)>& visit) {
    const RegSet before = groups_[group];
    if ((before & variable.allowed).none()) return true;
    groups_[group] &= variable.allowed;
    group_of_.push_back(group);
    const bool goes_on = each(visit);
    group_of_.pop_back();
    groups_[group] = before;
    return goes_on;
  }

  Registers chosen() const {
    std::vector<size_t> order = group_of_;
    std::ranges::stable_sort(order, {}, [&](size_t group) { return groups_[group].count(); });
    std::map<size_t, Reg> by_group;
    RegSet taken;
    for (const size_t group : order) {
      if (by_group.contains(group)) continue;
      const auto found = std::ranges::find_if(preferred_, [&](Reg reg) { return groups_[group][reg] && !taken[reg]; });
      if (found == preferred_.end()) throw Unsupported("it has more variables than there are registers for them");
      taken.set(by_group[group] = *found);
    }
    Registers registers;
    for (const size_t group : group_of_) registers.push_back(by_group.at(group));
    return registers;
  }

  const Rule& rule_;
  Registers preferred_;
  RegSet others_;
  std::vector<RegSet> groups_;  ///< What each group of variables may be.
  std::vector<size_t> group_of_;
};

Term deadness(const isa::Isa& isa, Reg reg) {
  return term::variable("@dead_" + isa.registers[reg].name, 1, term::VariableKind::IsDead);
}

/// A value that must be the same after the match and after the replacement.
struct Obligation {
  std::string what;
  Term counts;  ///< When it matters.
  Term before;  ///< The match's.
  Term after;
  Term is_live = term::truth(true);
};

/// A formula that must be unsatisfiable, with its variables renamed in order of appearance. Most aliasing cases then
/// give the same query, which the prover caches.
class Question {
 public:
  /// `narrow` gives each constant in terms of a variable that has only the bits of its operand.
  Question(const Term& failure, term::Substitution& narrow) : truth(narrow(failure)) {
    term::Substitution renamed;
    for (const Term& input : term::variables(truth)) {
      names_.emplace_back(input, term::variable(fmt::format("@{}", names_.size()), input.width()));
      renamed.set(input, names_.back().second);
    }
    truth = renamed(truth);
  }

  /// A counterexample under the old names.
  verify::Assignment restored(const verify::Assignment& values) const {
    verify::Assignment old;
    for (const auto& [name, numbered] : names_) old[name] = verify::value_of(numbered, values);
    return old;
  }

  Term truth;

 private:
  std::vector<std::pair<Term, Term>> names_;
};

term::Substitution narrowed_constants(const Rule& rule) {
  term::Substitution narrow;
  for (const Line& line : rule.match) {
    for (size_t i = 0; i < line.arguments.size(); ++i) {
      const isa::Operand& operand = line.form->operands[i];
      const Term& constant = line.arguments[i].value;
      if (!contains(rule.constants, constant) || operand.width >= constant.width()) continue;
      const Term bits = term::variable("@bits_of_" + constant.name(), operand.width);
      narrow.set(constant,
                 (operand.kind == isa::Operand::Kind::Unsigned ? term::zext : term::sext)(bits, constant.width()));
    }
  }
  return narrow;
}

/// Shifts by several unknown counts are hard, and shifts by known ones easy. So a query that a short attempt leaves
/// open is split into cases by the values of a narrow variable.
verify::Decision exclude_by_cases(const Term& truth, verify::Prover& prover, verify::Budget& budget) {
  constexpr unsigned kWidestSplit = 5;
  const std::vector<Term> inputs = term::variables(truth);
  const auto narrow = std::ranges::find_if(
      inputs, [](const Term& input) { return input.width() > 1 && input.width() <= kWidestSplit; });
  const bool may_split = narrow != inputs.end() && budget.work > budgets::limit::kRuleProofBeforeCases;
  verify::Decision decision = prover.exclude(
      std::array{truth},
      {.work = may_split ? budgets::limit::kRuleProofBeforeCases : budget.work, .deadline = budget.deadline});
  budget.work -= std::min(budget.work, decision.work);
  if (!may_split || decision.verdict != Verdict::Unknown) return decision;
  for (Bits value = 0; value <= term::ones(narrow->width()); ++value) {
    decision = exclude_by_cases(term::substitute(truth, *narrow, term::like(*narrow, value)), prover, budget);
    decision.counterexample[*narrow] = value;
    if (decision.verdict != Verdict::Proved) break;
  }
  return decision;
}

bool is_about_liveness(const Term& truth) {
  return std::ranges::all_of(term::variables(truth),
                             [](const Term& input) { return input.is(term::VariableKind::IsDead); });
}

/// What a rule claims for one choice of its registers.
class Claim {
 public:
  Claim(const Rule& rule, Registers registers) : rule_(rule), isa_(*rule.isa), registers_(std::move(registers)) {
    term::Substitution chosen(
        [&](const Term& part) { return part.is(term::Op::Apply) ? is_dead(static_cast<Reg>(part[0].value())) : part; });
    for (size_t i = 0; i < registers_.size(); ++i) {
      chosen.set(rule.variables[i].index(), term::constant(registers_[i], isa::kRegBits));
      if (rule.variables[i].is_scratch) scratch_.set(registers_[i]);
    }
    for (const Condition& condition : rule.conditions) {
      const Term holds = chosen(condition.holds);
      if (holds.is_zero()) return;
      Term& premise = is_about_liveness(holds) ? liveness_ : premise_;
      premise = premise & holds;
    }
    is_mixed_ = std::ranges::any_of(term::variables(premise_), is_about_liveness);
    if (is_mixed_) premise_ = premise_ & liveness_;
    premise_ = premise_ & numbers_fit(rule.match);
    require_equal(kEncodable, term::truth(true), numbers_fit(rule.replace));
    compare(trace_of(rule, rule.match, registers_), trace_of(rule, rule.replace, registers_));
  }

  Term goes_wrong() const {
    Term any = term::truth(false);
    for (const Obligation& obligation : obligations_)
      any = any | (liveness_ & obligation.is_live & failure_of(obligation));
    return any;
  }

  /// Liveness conditions seldom depend on values, so each obligation is proved separately.
  Judgement judge(verify::Prover& prover, verify::Budget& budget) const {
    Judgement judgement{.verdict = Verdict::Proved};
    term::Substitution narrow = narrowed_constants(rule_);
    for (const Obligation& obligation : obligations_) {
      if (never_holds(liveness_ & obligation.is_live)) continue;
      const Question question(failure_of(obligation), narrow);
      const verify::Decision decision = exclude_by_cases(question.truth, prover, budget);
      if (decision.verdict == Verdict::Unknown) judgement = {.explanation = {"the proof ran out of its budget"}};
      if (decision.verdict != Verdict::Refuted) continue;
      verify::Assignment values = question.restored(decision.counterexample);
      for (const Term& constant : rule_.constants) values[constant] = verify::value_of(narrow(constant), values);
      return refutation(obligation, values);
    }
    return judgement;
  }

 private:
  static constexpr const char* kEncodable = "whether it can be encoded";

  /// For a Boolean formula over a few atoms.
  static bool never_holds(const Term& truth) {
    if (truth.is_const()) return truth.is_zero();
    const Term first = term::variables(truth)[0];
    return never_holds(term::substitute(truth, first, term::truth(true))) &&
           never_holds(term::substitute(truth, first, term::truth(false)));
  }

  Judgement refutation(const Obligation& broken, const verify::Assignment& values) const {
    const auto value_of = [&](const Term& root) { return verify::value_of(root, values); };
    Judgement judgement{.verdict = Verdict::Refuted};
    std::vector<std::string> names;
    names.reserve(registers_.size() + rule_.constants.size());
    for (size_t i = 0; i < registers_.size(); ++i)
      names.push_back(rule_.variables[i].name + " = " + isa::print_register(isa_, registers_[i]));
    for (const Term& constant : rule_.constants) {
      judgement.constants.push_back(value_of(constant));
      names.push_back(fmt::format("{} = {}", constant.name(), term::as_signed(value_of(constant), isa_.word)));
    }
    if (!names.empty()) judgement.explanation.push_back(fmt::format("with {}", fmt::join(names, ", ")));
    if (broken.what == kEncodable) {
      judgement.explanation.emplace_back("the replacement cannot be encoded");
      return judgement;
    }
    names.clear();
    for (const Term& input : term::variables(std::array{broken.before, broken.after})) {
      if (!contains(rule_.constants, input)) names.push_back(fmt::format("{} = {:#x}", input.name(), value_of(input)));
    }
    if (!names.empty()) judgement.explanation.push_back(fmt::format("from {}", fmt::join(names, ", ")));
    judgement.explanation.push_back(fmt::format("{}: {:#x} after the match, but {:#x} after the replacement",
                                                broken.what, value_of(broken.before), value_of(broken.after)));
    return judgement;
  }

  Term is_dead(Reg reg) const { return scratch_[reg] ? term::truth(true) : deadness(isa_, reg); }
  Term failure_of(const Obligation& obligation) const {
    return premise_ & obligation.counts & ~term::eq(obligation.before, obligation.after);
  }

  void require_equal(std::string what, const Term& before, const Term& after, const Term& counts = term::truth(true)) {
    if (before != after)
      obligations_.push_back({.what = std::move(what), .counts = counts, .before = before, .after = after});
  }

  void compare(const Trace& before, const Trace& after) {
    const Term runs = ~before.fault;
    require_equal("whether it faults", before.fault, after.fault, runs);
    require_equal("whether it branches", before.jumps, after.jumps, runs);
    require_equal("whether it skips the delay slot", before.skips_slot, after.skips_slot, runs);
    const auto word = [&](size_t number) { return term::constant(number, isa_.word); };
    require_equal("the number of accesses", word(before.accesses.size()), word(after.accesses.size()));
    for (size_t i = 0; i < std::min(before.accesses.size(), after.accesses.size()); ++i)
      compare(fmt::format("access {}", i + 1), before.accesses[i], after.accesses[i], runs);

    for (size_t reg = 0; reg < isa_.registers.size(); ++reg) {
      const auto value_in = [&](const Trace& trace) {
        const auto found = trace.registers.find(static_cast<Reg>(reg));
        return found == trace.registers.end() ? isa_.registers[reg].value : found->second;
      };
      const Term old = value_in(before);
      if (old == value_in(after) || contains(before.undefined, old)) continue;
      // The replacement may clear a hazard, but not introduce one.
      require_equal(isa_.registers[reg].name, old, value_in(after), isa_.hazards[reg] ? runs & ~old : runs);
      if (isa_.hazards[reg]) continue;
      const Term is_live = ~is_dead(static_cast<Reg>(reg));
      obligations_.back().is_live = is_live;
      if (is_mixed_) obligations_.back().counts = runs & is_live;
    }
  }

  void compare(const std::string& name, const isa::Access& before, const isa::Access& after, const Term& runs) {
    const auto word = [&](unsigned number) { return term::constant(number, isa_.word); };
    require_equal("whether " + name + " stores", term::truth(before.is_store), term::truth(after.is_store));
    require_equal("the bytes of " + name, word(before.bytes()), word(after.bytes()));
    require_equal("whether " + name + " is made", before.guard, after.guard, runs);
    require_equal("the address of " + name, before.requested, after.requested, runs & before.guard);
    if (before.bytes() == after.bytes())
      require_equal("the data of " + name, before.value, after.value, runs & before.guard);
  }

  const Rule& rule_;
  const isa::Isa& isa_;
  Registers registers_;
  RegSet scratch_;
  Term liveness_ = term::truth(true);  ///< The conditions that say only what is dead.
  Term premise_ = term::truth(true);   ///< The others.
  bool is_mixed_ = false;              ///< Whether one of those ties what is dead to the constants.
  std::vector<Obligation> obligations_;
};

}  // namespace

Judgement check(const Rule& rule, const isa::Abi& abi, verify::Prover& prover, const verify::Budget& budget,
                std::span<const Reg> only) try {
  Judgement judgement{.verdict = Verdict::Proved};
  verify::Budget left = budget;
  // A case that is too hard does not end the search for a counterexample in the others.
  const auto visit = [&](const Registers& registers) {
    Judgement one = Claim(rule, registers).judge(prover, left);
    if (one.verdict != Verdict::Proved) judgement = std::move(one);
    return judgement.verdict != Verdict::Refuted;
  };
  if (only.empty()) {
    Aliasings(rule, abi).each(visit);
  } else {
    visit({only.begin(), only.end()});
  }
  return judgement;
} catch (const Unsupported& limit) {
  return {.explanation = {limit.what()}};
}

Term goes_wrong(const Rule& rule, std::span<const Reg> registers, const RegSet& dead) {
  term::Substitution known;
  for (size_t reg = 0; reg < rule.isa->registers.size(); ++reg)
    known.set(deadness(*rule.isa, static_cast<Reg>(reg)), term::truth(dead[reg]));
  return known(Claim(rule, {registers.begin(), registers.end()}).goes_wrong());
}

std::string seal_of(const Rule& rule) {
  constexpr size_t kDigits = 16;
  store::Digest digest;
  digest.add_all(print(rule.match)).add("").add_all(print(rule.replace));
  digest.add(std::to_string(rule.condition().hash()));
  for (const Variable& variable : rule.variables) digest.add(variable.allowed.to_string());
  for (const Lines* side : {&rule.match, &rule.replace}) {
    for (const Line& line : *side) {
      const isa::Meaning& meaning = line.form->meaning(isa::Hazards::Tracked);
      std::string hashes = std::to_string(encoding_of(line).numbers_fit.hash());
      isa::Actions::each_term(meaning.actions, [&](const Term& part) { hashes += fmt::format(" {}", part.hash()); });
      for (const isa::Port& port : meaning.ports)
        hashes += fmt::format(" {}", (port.after ? port.after : port.before).hash());
      digest.add(hashes);
    }
  }
  return digest.hex().substr(0, kDigits);
}

void require_proofs(const RuleSet& rule_set, bool trusts_seals) {
  verify::Prover prover;
  for (const Rule& rule : rule_set.rules) {
    if (trusts_seals && rule.seal == seal_of(rule)) continue;
    const Judgement judgement = check(rule, rule_set.target->abi, prover, {.work = budgets::limit::kRuleProof});
    if (judgement.verdict == Verdict::Proved) continue;
    fail_at(rule.where, "rule '{}' {}: {}", rule.name,
            judgement.verdict == Verdict::Refuted ? "is wrong" : "cannot be proved",
            fmt::join(judgement.explanation, "; "));
  }
}

}  // namespace whittle::rules
