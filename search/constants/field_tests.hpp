#pragma once

#include "search/constants/subject.hpp"

namespace whittle::search::derivation {

/// Code for a branch on whether some bits of `x` have given values, the cheapest first and all below `bound`. For
/// `(x & 0x78) == 0x50`, it may extract the field and compare that with 10.
std::vector<Candidate> tests_of_field(const Problem& problem, const BitPattern& pattern,
                                      std::span<const EqualityTest> tests, Maker& maker, Value x, Price bound);

}  // namespace whittle::search::derivation
