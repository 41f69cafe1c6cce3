#pragma once

#include <optional>

#include "report/study.hpp"

namespace whittle::report {

/// What the compilers of one store won and lost against those of an older one.
struct Comparison {
  /// A function whose cost changed, or that only one store has.
  struct Change {
    const Entry* before = nullptr;
    const Entry* after = nullptr;
    double old_cost = 0;
    double new_cost = 0;

    const Entry& entry() const { return after == nullptr ? *before : *after; }
    double growth() const { return before == nullptr || after == nullptr ? 0 : (new_cost / old_cost) - 1; }
    std::string_view kind() const;
  };

  struct Pair {
    const Setup* before = nullptr;
    const Setup* after = nullptr;
    size_t common = 0;
    size_t won = 0;
    size_t lost = 0;
    size_t came = 0;
    size_t went = 0;
    double growth = 0;  ///< The geometric mean of new over old cost, less one.
  };

  std::vector<Pair> pairs;      ///< A setup that has no counterpart is paired with null.
  std::vector<Change> changes;  ///< The worst first.
  std::vector<std::string> warnings;
  std::vector<std::string> breaches;  ///< Why it does not pass, if it does not.
};

/// In percent.
struct Thresholds {
  double mean = 0;
  std::optional<double> function;
};

/// Both studies must outlive the result.
Comparison compare(const Study& before, const Study& after, const Thresholds& thresholds);

}  // namespace whittle::report
