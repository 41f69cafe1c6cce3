#pragma once

#include <absl/container/flat_hash_map.h>

#include "search/stochastic/draft.hpp"
#include "search/stochastic/repertoire.hpp"

namespace whittle::search::inline WHITTLE_LANES::stochastic {

/// A candidate that is right on the bank.
struct Find {
  Candidate candidate;
  unsigned cost = 0;    ///< The cost of its operations alone.
  unsigned energy = 0;  ///< `cost` plus the scheduling overhead.
  uint64_t hash = 0;
};

/// A quick, greedy scheduler. It tells what a draft will cost beyond its operations, once it has an order and
/// registers. Without it, chains would settle on drafts that are cheap only on paper.
class Planner {
 public:
  struct Plan {
    Draft::Order order;
    /// The cost of copying live values that a step overwrites, and of taken branches; plus a penalty for what copies
    /// cannot fix, such as clobbered flags or too few registers.
    unsigned overhead = 0;
  };

  Planner(const Problem& problem, const Repertoire& repertoire) : problem_(problem), repertoire_(repertoire) {}

  Plan plan(const Draft& draft);
  Find describe(const Draft& draft);

 private:
  struct Habits {
    /// The registers that are alone in their file, such as flags and accumulators, that it writes...
    isa::RegSet written;
    std::array<isa::RegSet, kMaxInputs> read;  ///< ...and that it reads through each input.
    bool is_choosy = false;                    ///< Whether it needs special registers, which costs a copy.
  };
  /// A value that must stay in a fixed register, such as the flags, from the step that defines it to one that reads it.
  struct FixedRegisterDependence {
    StepSet maker = 0;
    StepSet reader = 0;
    StepSet spoilers = 0;
    StepSet before = 0;  ///< Clobbering steps that the reader depends on, and that can go before the definition.
  };

  struct Choice {
    size_t index = 0;
    unsigned copies = 0;
    int growth = 0;
  };

  /// The step to take next, of those that are left.
  Choice choose(const Draft& draft, StepSet left, int spare_registers) const;
  /// The steps that would now clobber a live fixed register, and those that would define one before a clobber that must
  /// precede its use.
  std::pair<StepSet, StepSet> dangers(StepSet left) const;
  const Habits& habits_of(const Variant& variant);
  void scan(const Draft& draft);
  void add_dependence(const Draft& draft, ValueId value, size_t reader, const isa::RegSet& registers);
  /// Whether a value takes up one of the ordinary registers.
  bool is_in_register(const Draft& draft, size_t value) const;
  /// How many more registers are in use after a step than before.
  int growth(const Draft& draft, size_t index, StepSet left) const;
  unsigned extra_cost_of(const Draft& draft, const Step& step);
  bool needs_copy(const Draft& draft, size_t index, StepSet left) const;

  const Problem& problem_;
  const Repertoire& repertoire_;
  absl::flat_hash_map<const Operation*, Habits> habits_;
  std::vector<FixedRegisterDependence> dependences_;
  std::vector<absl::InlinedVector<ValueId, 16>> reads_;  ///< The values that each step reads, without repeats.
  std::vector<StepSet> readers_;  ///< The steps that read each value. All bits are set if it is live out.
};

}  // namespace whittle::search::inline WHITTLE_LANES::stochastic
