#pragma once

#include "search/stochastic/repertoire.hpp"
#include "search/stochastic/runner.hpp"

namespace whittle::search::inline WHITTLE_LANES::stochastic {

/// The state that the parts of one chain or climber share.
struct ChainContext {
  ChainContext(const Problem& of, const Repertoire& from, const Bank& bank, uint64_t seed)
      : problem(of), repertoire(from), runner(of, bank), random(seed) {}

  const Problem& problem;
  const Repertoire& repertoire;
  Runner runner;
  Variants variants;
  term::Random random;
};

/// The few values, constants and operations from which one move builds a value anew. Most are from its neighbourhood.
class Window {
 public:
  /// `Runner::show` must have evaluated the draft. If `target` is `kNone`, every value is available.
  Window(ChainContext& context, Draft& draft, ValueId target);

  /// Appends a random step, or a mutant of a nearby one, to the draft. A rewrite may read it, and so have three new
  /// steps.
  void speculate();
  /// The same, with a random step of the given operation.
  void speculate(const Operation& operation);

  /// Whether a rewrite may read a value.
  bool is_available(ValueId value) const;
  const Variant* draw_variant(const Operation& operation);
  /// A step of an operation on random values, if there are any of the right kinds.
  std::optional<Step> draw_step(const Operation& operation);
  /// A step with another operation, immediate or input.
  std::optional<Step> mutate(Step step);

  absl::InlinedVector<ValueId, 16> values;
  absl::InlinedVector<const Variant*, 16> variants;  ///< Those of the steps nearby.

 private:
  void open(ValueId value);
  void admit(ValueId value);
  void admit_a_reader();
  void choose_constants();
  ValueId draw_value(Kind kind);
  /// Appends a step and returns its first output, or `kNone` if there is no room or it computes nothing new.
  ValueId append(const Step& step);

  ChainContext& context_;
  term::Random& random_;
  Draft& draft_;
  ValueId target_;
  absl::InlinedVector<uint8_t, 16> opened_;  ///< The steps whose inputs were admitted.
  absl::InlinedVector<Word, 16> constants_;
};

}  // namespace whittle::search::inline WHITTLE_LANES::stochastic
