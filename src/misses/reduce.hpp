#pragma once

#include "misses/checker.hpp"

namespace whittle::misses {

/// Whether C-Vise is installed.
bool can_reduce();

/// The smallest test that is found by the deadline, with short names in place of its own. Whole statements and
/// declarations are cut here, where the unused ones can go without a check. C-Vise then works within those that are
/// left, and lays them out. The checker must heed warnings.
Test reduced(const Checker& checker, Test test, const Deadline& deadline);

/// Without the flags that the miss does not depend on. The level of optimization and the machine stay.
Checker with_fewest_flags(Checker checker, const std::string& source);

}  // namespace whittle::misses
