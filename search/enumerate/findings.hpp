#pragma once

#include "search/problem.hpp"
#include "search/rows.hpp"
#include "support/deadline.hpp"

namespace whittle::search::inline WHITTLE_LANES {

/// What one piece of a search turned up.
struct Findings {
  /// The numbers of the first two moves of a prefix.
  using Start = std::array<uint32_t, 2>;
  struct Find {
    Candidate candidate;
    Start start;
    /// Whether only a shard comes to it, since a search in one piece prunes one of its steps (see `Enumerator`).
    bool is_only_in_shard = false;
  };

  std::vector<Find> finds;    ///< They pass the whole bank.
  bool is_truncated = false;  ///< Whether there were too many to keep, or time ran out.
  uint64_t work = 0;
  uint64_t false_positives = 0;  ///< Candidates that passed the screen but not the bank.
  std::vector<uint32_t> kills;   ///< For each example, how many of the first false positives it refuted.

  size_t room = 0;  ///< The most candidates to keep.
  Start start{};    ///< That of the present prefix.

  Deadline deadline{};
  uint64_t next_look = 0;  ///< The work count at which to check the deadline next.

  bool must_stop(uint64_t work_done) {
    constexpr uint64_t kWorkBetweenLooks = 1'000'000;
    if (work_done >= next_look) {
      next_look = work_done + kWorkBetweenLooks;
      is_truncated = is_truncated || deadline.passed();
    }
    return is_truncated;
  }

  void add(Candidate candidate) {
    is_truncated = is_truncated || finds.size() == room;
    if (finds.size() < room) finds.push_back({.candidate = std::move(candidate), .start = start});
  }
};

}  // namespace whittle::search::inline WHITTLE_LANES
