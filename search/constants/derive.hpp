#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "search/enumerate/search.hpp"

namespace whittle::search {

namespace derivation {
class MachineTables;
}

/// The tables that `derive` builds for a vocabulary. They are built when a problem first needs them, and then cached.
class ConstantTables {
 public:
  ConstantTables(const Vocabulary& operations, const sim::Model& model, sim::Goal goal)
      : vocabulary(operations), model_(model), goal_(goal) {}

  const derivation::MachineTables& machine_tables(Kind kind, bool has_zero) const;

  const Vocabulary& vocabulary;

 private:
  const sim::Model& model_;
  sim::Goal goal_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<Kind, bool>, std::shared_ptr<const derivation::MachineTables>> tables_by_kind_;
};

/// Looks for values of `unknowns` that satisfy `truth`. On entry `work` is the budget, and on return the work spent.
using Solver =
    std::function<std::optional<std::vector<Bits>>(const Term& truth, std::span<const Term> unknowns, uint64_t& work)>;

/// Constructs code directly, without enumeration, if the examples show one of these shapes: a constant, a sum of
/// multiples, a division by a constant, a test for an interval or a bit pattern, a branch on a field, or a few steps
/// with immediates.
///
/// Submits the candidates to `judge`, cheapest first, and returns the work spent, including the judge's. It is not
/// exhaustive, and does nothing if `Options::constants` is set. `solver` is the last resort for immediates that algebra
/// cannot determine.
uint64_t derive(const Problem& problem, const ConstantTables& constant_tables, Judge& judge, const Options& options,
                const Solver& solver = {});

}  // namespace whittle::search
