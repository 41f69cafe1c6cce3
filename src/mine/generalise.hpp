#pragma once

#include "mine/draft.hpp"
#include "rules/check.hpp"
#include "support/budgets.hpp"

namespace whittle::mine {

/// Asks for the proofs of rules in the making. Only a quick proof will do, since a rule is proved again wherever it
/// goes.
class Referee {
 public:
  Referee(const isa::Abi& abi, verify::Prover& prover) : abi_(abi), prover_(prover) {}

  rules::Judgement check(const rules::Rule& rule, std::span<const Reg> only = {}) const {
    return rules::check(rule, abi_, prover_, {.work = budgets::limit::kGeneralisationProof}, only);
  }
  bool proves(const rules::Rule& rule, std::span<const Reg> only = {}) const {
    return check(rule, only).verdict == verify::Verdict::Proved;
  }
  bool excludes(const Term& truth) const {
    return prover_.exclude(std::array{truth}, {.work = budgets::limit::kGeneralisationProof}).verdict ==
           verify::Verdict::Proved;
  }

 private:
  const isa::Abi& abi_;
  verify::Prover& prover_;
};

/// Gives the replacement's numbers formulas, and the constants the widest conditions that can be proved for the
/// instance's registers. Constants that can have only one value become numbers. Says whether the draft is right.
bool generalise_constants(Draft& draft, const Referee& referee);

/// Adds the conditions under which the variables may be other registers. Those that must be the same become one.
void generalise_registers(Draft& draft, const Referee& referee);

/// The widest rule found of which a rewrite is an instance. It is proved, and without any one of its conditions it is
/// refuted.
std::optional<rules::Rule> generalise(const Rewrite& rewrite, const Referee& referee);

}  // namespace whittle::mine
