#pragma once

#include "mine/corpus.hpp"
#include "rules/matcher.hpp"

namespace whittle::mine {

/// Fills in each rule's `evidence`, and sorts the rules by what they save. Where several rules match, the hit goes to
/// the one that gains most, or else to the most general. Rules with fewer than `least_hits` are dropped; a subsumed
/// rule has no hits.
void rank(std::vector<rules::Rule>& rules, const Corpus& corpus, sim::Goal goal, int least_hits);

}  // namespace whittle::mine
