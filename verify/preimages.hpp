#pragma once

#include "verify/solver.hpp"

namespace whittle::verify {

/// A 1-bit term, restated so that one of its values, which multiplications make from an input, is chosen directly.
///
/// A solver cannot tell which `x` makes `x * 0x9e3779b1` less than 3. But any `h` that is, gives the answer
/// `x = h * 0x0e8b2f51`. This serves only to find inputs, which are then tried on the term itself.
struct Preimage {
  Term truth;  ///< Over the chosen value and the inputs.
  Term input;  ///< The variable that is worked out.
  Term value;  ///< What it is then.

  /// The inputs for a model of `truth`.
  Assignment inputs_for(Assignment model) const;
};

/// One for each of the first few values of a term with products that can be worked back to an input.
std::vector<Preimage> preimages_in(const Term& truth);

}  // namespace whittle::verify
