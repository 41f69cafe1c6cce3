#pragma once

#include "opt/context.hpp"
#include "opt/regions/region.hpp"

/// Searching for new code for a region by itself. That is a pure function of the region and the options, so its results
/// serve any function, in any file.
namespace whittle::opt {

enum class SearchMethod : uint8_t { Constants, Enumeration, Stochastic };

struct SliceQuery {
  SearchMethod method = SearchMethod::Enumeration;
  uint64_t work = 0;
  bool wants_ties = false;
  bool may_branch = false;
  size_t max_length = SIZE_MAX;
};

struct SliceResult {
  struct Found {
    search::Candidate candidate;
    /// What its proof took. There is none for code that only ties, which is proved if it turns out to gain in its
    /// place.
    std::optional<uint64_t> proof_work;
  };
  std::vector<Found> found;  ///< The cheapest first.
  uint64_t work = 0;         ///< It is charged even if the result was remembered, or that would change later results.
  bool is_final = false;     ///< Whether more work would find no more.
};

/// It is the same for regions that differ only in their registers and their surroundings.
std::string key_of(const Region& region, const OptimizerContext& context);

/// Looks in the context and its cache first.
std::shared_ptr<const SliceResult> solve(const OptimizerContext& context, const Region& region, const std::string& key,
                                         const SliceQuery& query, const Deadline& deadline);

/// What a node costs by the goal, with what is known of its operands.
unsigned cost_of(const OptimizerContext& context, const Region& region, const Dag::Node& node);

/// The same for all of a region's own code.
unsigned own_cost_of(const OptimizerContext& context, const Region& region);

}  // namespace whittle::opt
