#include "opt/regions/unknowns.hpp"

#include "verify/trial.hpp"

namespace whittle::opt {

search::Solver solver_with(verify::Prover& prover, const Deadline& deadline) {
  return [&prover, deadline](const term::Term& truth, std::span<const term::Term> unknowns,
                             uint64_t& work) -> std::optional<std::vector<term::Bits>> {
    const verify::Decision decision = prover.exclude({&truth, 1}, {.work = work, .deadline = deadline});
    work = decision.work;
    if (decision.verdict != verify::Verdict::Refuted) return std::nullopt;
    std::vector<term::Bits> values(unknowns.size());
    std::ranges::transform(unknowns, values.begin(), [&](const term::Term& unknown) {
      return verify::value_of(unknown, decision.counterexample);
    });
    return values;
  };
}

}  // namespace whittle::opt
