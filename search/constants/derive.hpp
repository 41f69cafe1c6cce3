#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "search/enumerate/search.hpp"

namespace whittle::search {

namespace derivation {
class Kit;
}

/// What `derive` learns about a vocabulary. It is worked out when a problem first has a shape, and then kept.
class ConstantTables {
 public:
  ConstantTables(const Vocabulary& operations, const sim::Model& model, sim::Goal goal)
      : vocabulary(operations), model_(model), goal_(goal) {}

  const derivation::Kit& kit(Kind kind, bool has_zero) const;

  const Vocabulary& vocabulary;

 private:
  const sim::Model& model_;
  sim::Goal goal_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<Kind, bool>, std::shared_ptr<const derivation::Kit>> kits_;
};

/// Looks for values of `unknowns` for which `truth` holds. It may do `work`, and leaves there what it did.
using Solver =
    std::function<std::optional<std::vector<Bits>>(const Term& truth, std::span<const Term> unknowns, uint64_t& work)>;

/// Works code out, rather than enumerating it, for a problem whose examples show that it is all about constants: a
/// constant, a sum of multiples, a division by a constant, a test for an interval, or a few steps with immediates.
///
/// Brings the candidates before `judge`, cheapest first, and returns the work spent, with the judge's. It exhausts
/// nothing. With `Options::constants` it stands aside. `solver` is the last resort for immediates that algebra leaves
/// open.
uint64_t derive(const Problem& problem, const ConstantTables& constant_tables, Judge& judge, const Options& options,
                const Solver& solver = {});

}  // namespace whittle::search
