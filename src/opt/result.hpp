#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "opt/gain.hpp"
#include "opt/statistics.hpp"
#include "search/enumerate/search.hpp"
#include "verify/prover.hpp"

namespace whittle::opt {

/// One way to write a function.
struct Version {
  ir::Function function;
  sim::Cost cost;
  verify::Method method = verify::Method::Simplifier;  ///< How it was proved.
  std::optional<double> simulated_cycles{};
};

struct FunctionResult {
  enum class Status : uint8_t {
    Changed,
    Unchanged,  ///< It was searched, and nothing came of it.
    Skipped,
  };

  std::string name;
  Location where;
  Status status = Status::Skipped;
  std::string reason;  ///< Why it was skipped.
  std::optional<Version> original;
  std::vector<Version> finalists;  ///< All proved, best first. If it is changed, the first is written out.
  bool gains_data_timing = false;  ///< Whether the time of the new code depends on data in a way that the old did not.
  std::map<std::string, int> applied_rules;  ///< How often each was applied on the way.
  std::string trace;                         ///< For `Settings::print_after`.
  std::vector<Gain> gains;                   ///< For `Settings::records_gains`.
  /// What is known of the function as a whole. Slices add to the work, and to no claim.
  search::Summary search;

  /// Whether the old and the best new code differ in instructions whose timing no source confirms.
  bool is_gain_unconfirmed() const {
    return original && !finalists.empty() && original->cost.unconfirmed != finalists[0].cost.unconfirmed;
  }
};

struct FileResult {
  std::vector<FunctionResult> functions;
  std::string assembly;
  Statistics statistics;
  std::set<std::string> matched_skips;  ///< The patterns of `Settings::skip` that match a function.
};

}  // namespace whittle::opt
