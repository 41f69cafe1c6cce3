#pragma once

#include <optional>

#include "verify/solver.hpp"

/// Searches for an input that satisfies a 1-bit term, by sampling or exhaustively. Terms must have no Apply.
namespace whittle::verify {

std::vector<Bits> values_of(std::span<const Term> terms, const Assignment& assignment);
inline Bits value_of(const Term& term, const Assignment& assignment) { return values_of({&term, 1}, assignment)[0]; }

/// Tries `count` seeded inputs: random ones, edge cases, and values near the term's constants and near one another.
std::optional<Assignment> try_samples(const Term& truth, size_t count);

/// A hash of the values that each term takes on the same `count` seeded inputs.
std::vector<uint64_t> fingerprints(std::span<const Term> terms, size_t count);

/// The work of trying every input, or nothing if there are more than 2^32 or the SIMD kernels cannot run the term.
std::optional<uint64_t> work_to_try_all(const Term& truth);

struct Sweep {
  bool is_complete = false;         ///< False if the deadline cut it short.
  std::optional<Assignment> found;  ///< The first input on which the truth holds.
};
Sweep try_all(const Term& truth, const Deadline& deadline);

/// Clears as many variables as can be cleared while `truth` still holds.
Assignment simplest(const Term& truth, Assignment assignment);

}  // namespace whittle::verify
