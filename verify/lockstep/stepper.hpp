#pragma once

#include "verify/lockstep/lockstep.hpp"

namespace whittle::verify::lockstep {

/// A load from plain memory that the other function has yet to make.
struct LoneLoad {
  size_t side = 0;
  Term address;
  Term value;
};

/// Both functions on one path.
struct Pair {
  std::array<Side, 2> sides;
  Facts facts;
  std::vector<LoneLoad> loads{};  ///< Since memory last may have changed.
  unsigned lone_branches = 0;     ///< How many one of them has taken alone since they last moved together.
};

/// Takes both functions from one pair of stops to the next.
class Stepper {
 public:
  Stepper(ProofContext& context, const Analysis& original, const Analysis& replacement, Depth depth)
      : context_(context),
        queries_(context.queries),
        effort_(depth == Depth::Full ? QueryCache::Effort::Need : QueryCache::Effort::Guess),
        runners_{Runner(original, context.semantics, context.variables),
                 Runner(replacement, context.semantics, context.variables)} {}

  Runner& runner(size_t side) { return runners_[side]; }
  /// Why the last step failed, and at which of the original's instructions.
  const std::pair<std::string, size_t>& failure() const { return failure_; }

  /// Runs each function to its next stop.
  void advance(Pair& pair);
  /// Whether both functions would move in the next step, rather than one alone.
  bool are_in_sync(const Pair& pair);
  /// Appends the successor pairs to `next`, not yet advanced. Loaded values and call results get variables from
  /// `group`, which must be unused. Returns whether the functions agree.
  bool step(Pair pair, uint64_t group, std::vector<Pair>& next);
  /// Whether the replacement has so far taken no fault, made no load and given back no stack that the original has not.
  bool settle(Pair& pair);

 private:
  bool fail(const Pair& pair, std::string what);
  bool is_at_branch(const Pair& pair, size_t side) const;
  const Term& test_of(const Side& side, size_t index) const { return side.values[runners_[index].op(side).test]; }
  /// True if two conditions are opposite, false if they are equal, and nothing if neither is proved.
  std::optional<bool> relate(Premises& premises, const Term& a, const Term& b);
  std::optional<bool> relate_branches(const Pair& pair);
  bool leads_to(size_t index, const Side& side, const Facts& facts, const Term& test, int depth);
  void branch(Pair pair, std::vector<Pair>& next);
  void branch_together(Pair pair, bool are_opposite, std::vector<Pair>& next);
  void branch_alone(Pair pair, size_t index, std::vector<Pair>& next);

  bool load_alone(Pair& pair, uint64_t group);
  bool agree(Pair& pair, Premises& premises, const Term& a, const Term& b);
  bool keeps_stack(Pair& pair, Premises& premises);
  bool match_access(Pair& pair, Premises& premises, uint64_t group);
  bool match_event(Pair& pair, Premises& premises);

  ProofContext& context_;
  QueryCache& queries_;
  QueryCache::Effort effort_;  ///< For `relate`. If it misses a relation, each function branches alone.
  std::array<Runner, 2> runners_;
  std::pair<std::string, size_t> failure_;
};

}  // namespace whittle::verify::lockstep
