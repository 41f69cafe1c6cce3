#pragma once

#include "search/enumerate/prefix.hpp"
#include "support/budgets.hpp"

namespace whittle::search::inline WHITTLE_LANES {

/// Whether a partial need has enough bits to solve an immediate from.
bool is_telling(const Row& mask);
/// The pairs of examples in which a target differs but no known operand of a last step does. So its unknowns must.
lanes::PairSet pairs_left(const Move& last, Layer& known, const Target& target);

/// What the second-last step must produce for a last step to give one target, for each last step that a prefix allows.
/// They are kept level by level, so that prefixes share the needs of the steps that they share.
class Needs {
 public:
  struct List {
    std::vector<const Layer::Backward::Entry*> steps;
    std::vector<Row> values;
    std::vector<Row> masks;             ///< Exact needs have none.
    std::vector<lanes::PairSet> pairs;  ///< Likewise. The pairs of examples in which the unknowns must differ.
    std::vector<size_t> starts;         ///< The index of each level's first need.

    size_t size() const { return steps.size(); }
    Kind kind(size_t need) const { return steps[need]->pattern->kinds[0]; }
  };

  /// Adds the needs of the levels that are new since the last call.
  void gather(Prefix& prefix, const Target& target, unsigned cost_limit);
  /// Keeps only the needs of the first `count` levels.
  void keep(size_t count);

  List exact;
  List telling;
  List vague;                  ///< The other partial needs, and those of joint patterns.
  StackTable<uint32_t> table;  ///< The exact ones, by hash.

 private:
  void add_exact(const Layer::Backward::Entry& step, const Row& value, Hash hash);
};

}  // namespace whittle::search::inline WHITTLE_LANES
