#pragma once

#include <functional>

#include "lanes/widths.hpp"
#include "term/term.hpp"

namespace whittle::test {

/// Runs `action` with the kernels for each instruction set that this processor has, the portable ones among them.
void with_each_kernel_set(const std::function<void()>& action);

/// Whether the SIMD kernels for every instruction set that this processor has agree with the scalar reading of `term`,
/// on seeded values. Throws `Unsupported` if they cannot run it.
bool kernels_agree(lanes::Width<32> width, const term::Term& term, uint64_t seed);
bool kernels_agree(lanes::Width<64> width, const term::Term& term, uint64_t seed);

}  // namespace whittle::test
