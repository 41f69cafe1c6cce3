#pragma once

#include "rules/rule.hpp"
#include "support/budgets.hpp"
#include "verify/prover.hpp"

namespace whittle::rules {

struct Judgement {
  verify::Verdict verdict = verify::Verdict::Unknown;
  /// For a rule that is refuted, the lines of a counterexample. For one that is unknown, the reason.
  std::vector<std::string> explanation{};
  std::vector<Bits> constants{};  ///< Those of the counterexample.
};

/// Proves a rule for all constants that its match can encode, and for each way in which its registers may alias. With
/// `only`, the variables are just those registers.
Judgement check(const Rule& rule, const isa::Abi& abi, verify::Prover& prover, const verify::Budget& budget,
                std::span<const Reg> only = {});

/// The condition under which a rule is wrong, where its variables are `registers`. It is over its constants and the
/// inputs.
Term goes_wrong(const Rule& rule, std::span<const Reg> registers, const RegSet& dead);

/// A rule's *seal*: a digest of its text and of what the spec says about its instructions.
std::string seal_of(const Rule& rule);

/// Throws `InputError` for the first rule that cannot be proved. With `trusts_seals`, a rule whose seal shows that it
/// is unchanged since its proof is passed over.
void require_proofs(const RuleSet& rule_set, bool trusts_seals);

}  // namespace whittle::rules
