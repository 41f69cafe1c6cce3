#pragma once

#include "verify/solver.hpp"

namespace whittle::verify {

enum class Floats : uint8_t {
  Exact,        ///< In the theory of floating-point numbers.
  AnyRounding,  ///< The same, but all under one rounding that the solver chooses.
  Abstract,     ///< As uninterpreted functions. "No" is still a proof, but a model must be replayed.
};

/// A constant in SMT-LIB.
std::string literal(Bits value, unsigned width);

/// Asks, in the theory of bit-vectors, whether `truth` can hold. The term must have no Apply.
Query bitvector_query(const Term& truth, Floats floats = Floats::Exact);

}  // namespace whittle::verify
