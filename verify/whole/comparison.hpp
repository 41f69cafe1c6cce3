#pragma once

#include "verify/equivalence.hpp"

/// Comparing all runs of two functions at once. The work grows with the square of their length, but they need have no
/// shape in common, and memory may be plain.
namespace whittle::verify {

struct Unrolled {
  Answer answer;
  bool needs_more_iterations = false;  ///< Whether no difference was found as far as they were followed.
};

/// Unrolls each path up to `iterations` back edges. A refutation comes with its input.
Unrolled compare_unrolled(Prover& prover, const Subject& original, const Subject& replacement, const Question& question,
                          const Budget& budget, size_t iterations);

/// Matches the loops in order, and runs each for one iteration from any state. It never refutes a function with a loop.
Answer compare_by_induction(Prover& prover, const Subject& original, const Subject& replacement,
                            const Question& question, const Budget& budget);

}  // namespace whittle::verify
