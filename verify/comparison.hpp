#pragma once

#include "verify/equivalence.hpp"

namespace whittle::verify {

/// Compares all runs of the two functions at once. The work grows with the square of their length, but they need have
/// no shape in common, and a difference comes with its input.
Answer compare_whole(Prover& prover, const Subject& original, const Subject& replacement, const Question& question,
                     const Budget& budget);

}  // namespace whittle::verify
