#pragma once

#include <iosfwd>

#include "search/problem.hpp"
#include "search/vocabulary.hpp"

namespace whittle::search {

/// Writes a candidate as numbers. Only the same vocabulary can read them again.
void write_candidate(std::ostream& text, const Candidate& candidate, const Vocabulary& vocabulary);
Candidate read_candidate(std::istream& text, const Vocabulary& vocabulary);

}  // namespace whittle::search
