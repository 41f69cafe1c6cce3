#pragma once

#include "mine/corpus.hpp"
#include "rules/matcher.hpp"

namespace whittle::mine {

/// Gives each rule its evidence, and sorts the rules by what they save. A place where several gain counts for the one
/// that gains most there, or else for the widest. So a rule that others subsume has no hits, and goes with those that
/// have too few.
void rank(std::vector<rules::Rule>& rules, const Corpus& corpus, sim::Goal goal, int least_hits);

}  // namespace whittle::mine
