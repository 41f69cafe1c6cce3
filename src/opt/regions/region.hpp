#pragma once

#include "opt/regions/dag.hpp"
#include "search/problem.hpp"
#include "verify/solver.hpp"

namespace whittle::opt {

/// Some values of straight code as a function of others: something to search for new code for.
struct Region {
  struct Value {
    Dag::ValueId id = Dag::kNone;  ///< There is none for flags, for a jump's test, or for the parts of an access.
    Term term;  ///< An input's has at most one variable, unless it is derived. All others are over those.
    search::Kind kind = 0;
    bool is_derived = false;
    Bits demanded = ~Bits{0};
    std::map<Reg, Dag::ValueId> flags{};
  };
  /// An access of the old code.
  struct Touch {
    search::Access access;
    bool is_conditional = false;
    size_t node = 0;  ///< The place of the new access among the pinned nodes.
  };

  explicit Region(std::shared_ptr<const Dag> of) : dag(std::move(of)) {}

  Value value_at(Dag::ValueId id, Term term) const;
  /// Adds the values that an access is compared with. The value of a load must be a variable.
  void add_touch(const isa::Access& access, size_t node, bool may_narrow);
  /// What a load gives if it only repeats all or part of one of the touches from `first` on; or else null.
  Term repeated_load(const isa::Access& load, size_t first) const;
  /// The place among `inputs` of an access's address or data, each of which has a kind of its own.
  size_t input_of(search::Kind kind) const;
  /// What the outputs and the accesses are made from.
  std::vector<Term> variables() const;
  /// Adds the inputs that are there for free, and says whether the search can take the region. It has no floats, no
  /// values wider than its lanes, and no reason to make a load whose value is idle.
  bool complete();

  std::shared_ptr<const Dag> dag;
  std::vector<Value> inputs;
  std::vector<Value> outputs;
  std::vector<Touch> touches;
  Term counts = term::truth(true);  ///< The inputs for which the outputs matter.
  std::vector<size_t> nodes;        ///< Those that new code replaces.
  bool is_whole = false;            ///< Whether it is all of a function but its return.
  bool has_jump = false;            ///< Whether new code replaces the closing jump, whose test is an output.
  std::vector<isa::Instruction> old_code;
  uint64_t old_values =
      0;  ///< The sum of the hashes of all that its nodes compute, by which the old code is known again.
  unsigned old_cost = 0;  ///< By the goal, of what new code replaces besides `nodes` and the jump.
};

/// A variable that stands for `known`, with the high bits that are known of it.
Term stand_in(const Term& known, size_t index);

/// The region as the search takes it. Only with `hints` does the search learn anything of the old code.
search::Problem problem_of(const Region& region, bool hints);

/// The region's inputs in a counterexample.
std::vector<search::Word> inputs_at(const Region& region, const verify::Assignment& counterexample);

/// A truth that holds where a candidate is wrong.
Term goes_wrong(const Region& region, const search::Candidate& candidate);

}  // namespace whittle::opt
