#pragma once

#include "search/problem.hpp"

namespace whittle::search {

/// What one piece of a search turned up.
struct Findings {
  std::vector<Candidate> candidates;  ///< They pass the whole bank.
  bool is_truncated = false;          ///< Whether there were too many to keep.
  uint64_t work = 0;
  uint64_t false_alarms = 0;    ///< Candidates that passed the screen but not the bank.
  std::vector<uint32_t> kills;  ///< For each example, how many of the first false alarms it caught.

  size_t room = 0;  ///< For candidates.

  void add(Candidate candidate) {
    is_truncated = candidates.size() == room;
    if (!is_truncated) candidates.push_back(std::move(candidate));
  }
};

}  // namespace whittle::search
