#pragma once

#include <absl/container/inlined_vector.h>

#include "search/problem.hpp"
#include "search/rows.hpp"

namespace whittle::search::inline WHITTLE_LANES::stochastic {

using ValueId = uint8_t;
inline constexpr ValueId kNone = 0xff;
/// A bit for each step of a draft.
using StepSet = uint64_t;

struct Step {
  const Variant* variant = nullptr;
  std::array<ValueId, kMaxInputs> inputs{};
  ValueId test = kNone;  ///< With `otherwise`, as in `Candidate::Step::Guard`.
  ValueId otherwise = kNone;
  ValueId first_output = 0;
  unsigned cost = 0;

  const Operation& operation() const { return *variant->operation; }
  bool is_guarded() const { return test != kNone; }
  /// Calls `visit` on each value that the step reads.
  template <typename Self, typename Visit>
  static void each_read(Self& step, Visit visit) {
    for (size_t i = 0; i < step.operation().inputs.size(); ++i) visit(step.inputs[i]);
    if (!step.is_guarded()) return;
    visit(step.test);
    visit(step.otherwise);
  }
};

/// A candidate in a form that is cheap to copy and to change. It does not own its variants.
class Draft {
 public:
  static constexpr size_t kMostSteps = 64;
  using Order = absl::InlinedVector<uint8_t, 32>;  ///< Of steps.

  struct Value {
    Kind kind = 0;
    uint8_t step = kNone;  ///< None for an input.
    Word every_bit = 0;
    StepSet cone = 0;   ///< The steps that it depends on, including its own.
    uint64_t hash = 0;  ///< Of the way in which it is made.
  };

  Draft() = default;
  /// Requires `fits(problem, candidate)`.
  Draft(const Problem& problem, const Candidate& candidate);
  /// Whether a candidate leaves room to work on it.
  static bool fits(const Problem& problem, const Candidate& candidate);
  Candidate candidate(const Order& order) const;

  bool has_room(size_t more_steps) const;
  /// Appends a step, unless the draft has it already, and gives its first output.
  ValueId add(Step step);
  /// The draft that uses one value in place of another, without the steps that are then idle or repeated. The new
  /// value may read the old one, but must not depend on it in any other way.
  Draft with(ValueId old_value, ValueId new_value) const;
  Draft tidied() const { return with(kNone, kNone); }

  /// The steps that would still be needed if a value came for free.
  StepSet needed_without(ValueId value) const;
  /// Whether a value is another, or is made from it.
  bool comes_from(ValueId value, ValueId source) const;
  /// A faster, conservative `comes_from`: any output of the source's step counts.
  bool depends_on(ValueId value, ValueId source) const { return (values[value].cone >> values[source].step & 1) != 0; }
  unsigned cost(StepSet set) const;
  unsigned cost() const { return cost(term::ones(static_cast<unsigned>(steps.size()))); }
  /// Whether each guard and each access is one that code can have.
  bool is_well_formed() const;
  uint64_t hash() const;

  absl::InlinedVector<Step, 24> steps;
  absl::InlinedVector<Value, 32> values;
  absl::InlinedVector<ValueId, 8> results;

 private:
  size_t input_count() const { return steps.empty() ? values.size() : steps[0].first_output; }
  uint64_t hash_of(const Step& step) const;
};

}  // namespace whittle::search::inline WHITTLE_LANES::stochastic
