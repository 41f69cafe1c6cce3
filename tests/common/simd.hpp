#pragma once

#include <span>

#include "term/term.hpp"

namespace whittle::test {

/// Whether the SIMD kernels for every instruction set that this processor has agree with the scalar reading of `term`,
/// on seeded values. Throws `Unsupported` if they cannot run it.
bool kernels_agree(const term::Term& term, uint64_t seed);

}  // namespace whittle::test
