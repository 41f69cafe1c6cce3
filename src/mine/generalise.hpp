#pragma once

#include "mine/draft.hpp"
#include "rules/check.hpp"
#include "support/budgets.hpp"

namespace whittle::mine {

/// Proves candidate rules under a small budget. A rule must be quick to prove, since its users prove it again.
class RuleChecker {
 public:
  RuleChecker(const isa::Abi& abi, verify::Prover& prover) : abi_(abi), prover_(prover) {}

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

/// Finds formulas for the replacement's immediates, and the weakest conditions on the constants that can be proved for
/// the instance's registers. Constants with only one possible value become literals. Returns whether the draft is
/// correct.
bool generalise_constants(Draft& draft, const RuleChecker& rule_checker);

/// Adds the conditions under which the variables may be other registers. Those that must be the same become one.
void generalise_registers(Draft& draft, const RuleChecker& rule_checker);

/// The most general rule found of which a rewrite is an instance. It is proved, and dropping any one of its conditions
/// refutes it.
std::optional<rules::Rule> generalise(const Rewrite& rewrite, const RuleChecker& rule_checker);

}  // namespace whittle::mine
