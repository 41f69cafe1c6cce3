#pragma once

#include "term/walk.hpp"
#include "verify/lockstep/query_cache.hpp"
#include "verify/lockstep/runner.hpp"

namespace whittle::verify::lockstep {

/// A place of either function that is live at a cut point.
struct Slot {
  size_t side = 0;  ///< Or `kNeither`, for the number of turns that a loop has made.
  Place place = 0;
  Bits demanded = 0;
  bool is_test = false;  ///< Whether a branch is about to go by it.

  static constexpr size_t kNeither = 2;
};

/// The slots' values on one way to a cut point.
struct Arrival {
  std::vector<Term> values;
  Facts facts;
  /// If it came back to the point: the values that it had set out with, and the facts of the point that it lacks.
  std::vector<Term> before{};
  Facts lost{};

  /// A loop's invariant may mention no other variables than those of its entry: a proof takes the rest for new.
  bool has_variables_of(const Term& value) const;
};

/// All states at a cut point: those that its terms give for some values of the variables that satisfy its facts.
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
  /// Puts the arrival's values for its own variables.
  term::Substitution binding(const Arrival& arrival) const;
};

}  // namespace whittle::verify::lockstep
