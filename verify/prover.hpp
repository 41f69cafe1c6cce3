#pragma once

#include <span>
#include <string>

#include "verify/solver.hpp"

namespace whittle::verify {

enum class Verdict : uint8_t { Proved, Refuted, Unknown };
std::string_view name_of(Verdict verdict);

/// Work is counted, not timed, so it is the same on every machine. A unit takes about a nanosecond.
struct Budget {
  uint64_t work = UINT64_MAX;
  Deadline deadline{};
};

/// The ways to a proof, cheapest first.
enum class Method : uint8_t { Simplifier, NormalForm, BitVectors, Integers, Floats, AllInputs };
std::string_view name_of(Method method);

struct Decision {
  Verdict verdict = Verdict::Unknown;
  Method method = Method::Simplifier;  ///< The most expensive one that the proof needed.
  Assignment counterexample{};         ///< Always replayed on the terms themselves.
  uint64_t work = 0;
};

/// Decides claims about terms by a portfolio of methods, which are tried in rounds with a growing budget.
class Prover {
 public:
  explicit Prover(size_t max_bytes = size_t{2} << 30)
      : own_solver_(std::make_unique<Solver>(max_bytes)), solver_(*own_solver_) {}
  /// Several provers may share the processes of one solver, which must outlive them.
  explicit Prover(Solver& solver) : solver_(solver) {}

  /// Proves that none of `failures` can hold, or finds an input on which one does. They must have no Apply.
  Decision exclude(std::span<const Term> failures, const Budget& budget);

 private:
  struct Goal;
  class Attempt;

  std::unique_ptr<Solver> own_solver_;
  Solver& solver_;
  term::TermMap<Method> proved_;
  term::TermMap<bool> proved_for_any_rounding_;  ///< Or found to be false for some.
};

}  // namespace whittle::verify
