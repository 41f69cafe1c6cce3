#pragma once

#include <absl/container/flat_hash_map.h>

#include "search/stochastic/draft.hpp"
#include "search/stochastic/repertoire.hpp"

namespace whittle::search::stochastic {

/// A candidate that is right on the bank.
struct Find {
  Candidate candidate;
  unsigned cost = 0;    ///< Of its operations.
  unsigned energy = 0;  ///< The same, with its strain.
  uint64_t hash = 0;
};

/// A quick, greedy scheduler. It tells what a draft will cost beyond its operations, once it has an order and
/// registers. Without it, chains would settle on drafts that are cheap only on paper.
class Planner {
 public:
  struct Plan {
    Draft::Order order;
    /// The cost of copying values that a step overwrites while they are needed, and of taken branches; and a fine for
    /// what cannot be mended, such as flags that are overwritten too early, or too few registers.
    unsigned strain = 0;
  };

  Planner(const Problem& problem, const Repertoire& repertoire) : problem_(problem), repertoire_(repertoire) {}

  Plan plan(const Draft& draft);
  Find describe(const Draft& draft);

 private:
  struct Habits {
    /// The registers that are alone in their file, such as flags and accumulators, that it writes...
    isa::RegSet written;
    std::array<isa::RegSet, kMaxInputs> read;  ///< ...and that it reads through each input.
    bool is_choosy = false;                    ///< Whether the ordinary registers will not do for it.
  };
  /// A value that must stay in a lone register, from the step that makes it to one that reads it.
  struct FixedRegisterDependence {
    StepSet maker = 0;
    StepSet reader = 0;
    StepSet spoilers = 0;
    StepSet before = 0;  ///< What the reader needs that can come before the maker.
  };

  struct Choice {
    size_t index = 0;
    unsigned copies = 0;
    int growth = 0;
  };

  /// The step to take next, of those that are left.
  Choice choose(const Draft& draft, StepSet left, int spare_registers) const;
  /// The steps that would now overwrite a lone register that is in use, and those that would fill one too early.
  std::pair<StepSet, StepSet> dangers(StepSet left) const;
  const Habits& habits_of(const Variant& variant);
  void survey(const Draft& draft);
  void add_tether(const Draft& draft, ValueId value, size_t reader, const isa::RegSet& registers);
  /// Whether a value takes up one of the ordinary registers.
  bool is_in_register(const Draft& draft, size_t value) const;
  /// How many more registers are in use after a step than before.
  int growth(const Draft& draft, size_t index, StepSet left) const;
  unsigned toll_of(const Draft& draft, const Step& step);
  bool needs_copy(const Draft& draft, size_t index, StepSet left) const;

  const Problem& problem_;
  const Repertoire& repertoire_;
  absl::flat_hash_map<const Operation*, Habits> habits_;
  std::vector<FixedRegisterDependence> tethers_;
  std::vector<absl::InlinedVector<ValueId, 16>> reads_;  ///< Of each step, without repeats.
  std::vector<StepSet> readers_;  ///< Of each value. One that must outlive the draft has all steps.
};

}  // namespace whittle::search::stochastic
