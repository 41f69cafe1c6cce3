#pragma once

#include <optional>

#include "term/walk.hpp"
#include "verify/lockstep/query_cache.hpp"
#include "verify/lockstep/runner.hpp"

namespace whittle::verify::lockstep {

/// A place of either function that is live at a cut point.
struct Slot {
  size_t side = 0;  ///< 0 for the original, 1 for the replacement, or `kNeither` for an iteration count.
  Place place = 0;
  Bits demanded = 0;
  bool is_test = false;  ///< Whether it is the condition of the next branch.

  static constexpr size_t kNeither = 2;
};

/// The slots' values and the path condition on one path to a cut point.
struct Arrival {
  std::vector<Term> values;
  Facts facts;
  /// For a back edge: the values at the start of the iteration, and the facts of the cut point that it lacks.
  std::vector<Term> before{};
  Facts lost{};
};

/// The variables that a loop has on entry. Its invariant may use only these, since the proof treats all others as
/// fresh.
class EntryVariables {
 public:
  /// The arrival must outlive it.
  explicit EntryVariables(const Arrival& entry) : entry_(entry) {}

  bool suffice_for(const Term& value);

 private:
  const Arrival& entry_;
  std::optional<std::vector<Term>> variables_;  ///< Found when first needed.
};

/// The set of states at a cut point: what `values` give under any assignment of the variables that satisfies `facts`.
struct Invariant {
  std::vector<Term> values;
  Facts facts;
  size_t inherited = 0;  ///< How many of the facts are about older variables alone.
  /// Its own variables, each with the slot whose value it takes on an arrival. No earlier term mentions them.
  std::vector<std::pair<Term, size_t>> variables{};
  std::vector<bool> is_kept{};  ///< Whether a slot's term is about older variables alone.

  /// Whether the arrival is among the states, but for bits that are not demanded. A proof rests on this alone, and not
  /// on how the invariant was found.
  bool admits(std::span<const Slot> slots, const Arrival& arrival, QueryCache& queries) const;
  /// The substitution of the arrival's values for the invariant's own variables.
  term::Substitution binding(const Arrival& arrival) const;
};

}  // namespace whittle::verify::lockstep
